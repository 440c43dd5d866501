"""The metrics and the scorecard of `compare`, which judges real runs that were made elsewhere."""

from runner.evaluation.metric import Metric
from runner.evaluation.scorecard import Scorecard

# The value of the `task` column.
TASK = "compare"
# Starts the name of a score that is the dollars of one source, such as `spend.read`.
SPEND_PREFIX = "spend."

# A run stores these as it does a user's metrics, so their names stay free for other tasks.
METRICS = (
    Metric("steps", "lower", "count", "The requests to a model, subagents' included, or a table's steps."),
    Metric("logged_tokens", "lower", "tokens", "The tokens of all requests, by the logs' count.", "tokens"),
    Metric("gave_up", "lower", "share", "The run crashed, gave no answer, or failed at no cost.", "gave up"),
    Metric("runs", "neither", "count", "The number of runs of the task, which are averaged."),
)
SCORECARD = Scorecard(cost="logged_tokens", money="cost_usd", gates=["success"], columns=["success", "steps"])
