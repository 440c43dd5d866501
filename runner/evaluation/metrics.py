"""The built-in metrics, in the order of their columns in `results`."""

from collections.abc import Iterable

from runner.evaluation.metric import Metric
from runner.evaluation.scoring.evidence import BUDGETS

_DEFINITIONS = (
    Metric("acc_at_1", "higher", "share", "The first document is a gold one.", "acc@1"),
    Metric("acc_at_5", "higher", "share", "A gold document is among the first 5.", "acc@5"),
    Metric("acc_at_10", "higher", "share", "A gold document is among the first 10.", "acc@10"),
    Metric(
        "recall_at_5",
        "higher",
        "share",
        "The share of the gold documents that are among the first 5.",
        "recall@5",
    ),
    Metric(
        "recall_at_10",
        "higher",
        "share",
        "The share of the gold documents that are among the first 10.",
        "recall@10",
    ),
    Metric(
        "precision_at_5",
        "higher",
        "share",
        "The share of the first 5 places that hold a gold document.",
        "precision@5",
    ),
    Metric(
        "precision_at_10",
        "higher",
        "share",
        "The share of the first 10 places that hold a gold document.",
        "precision@10",
    ),
    Metric(
        "mrr", "higher", "share", "1 divided by the rank of the first gold document, or 0 without one.", "MRR"
    ),
    Metric(
        "ndcg_at_10",
        "higher",
        "share",
        "How close the first 10 documents are to the best possible order.",
        "nDCG@10",
    ),
    *(
        Metric(
            f"function_acc_at_{k}",
            "higher",
            "share",
            f"Every function that the fix edits is among the first {k} that the text shows or points at.",
            f"function acc@{k}",
        )
        for k in (5, 10)
    ),
    Metric("coverage", "higher", "share", "The arm named a hit, or its agent cited or edited something."),
    Metric(
        "evidence",
        "higher",
        "share",
        "The share of the gold lines, tools or messages that were usably delivered, after the budget's cut.",
    ),
    Metric(
        "definition_recall",
        "higher",
        "share",
        "For a name with several definitions, the share of all their lines that were usably delivered.",
        "definition recall",
    ),
    *(
        Metric(
            f"evidence_at_{budget}",
            "higher",
            "share",
            f"The evidence under a budget of {budget:,} tokens.",
            f"evidence at {budget:,}",
        )
        for budget in BUDGETS
    ),
    Metric(
        "tokens_to_evidence",
        "lower",
        "tokens",
        "The tokens up to the end of the first gold line, if one was delivered.",
        "tokens to evidence",
    ),
    Metric("context_tokens", "lower", "tokens", "The tokens of the delivered text.", "tokens delivered"),
    Metric("query_tokens", "neither", "tokens", "The tokens of the query.", "query tokens"),
    Metric("truncated", "neither", "share", "The token budget cut the delivered text.", "cut by budget"),
    Metric(
        "latency_ms",
        "lower",
        "ms",
        "The time that the arm took to search, or a policy to choose a prompt.",
        "search time",
    ),
    Metric(
        "render_ms", "lower", "ms", "The time that the renderer took to turn hits into text.", "render time"
    ),
    Metric("recall", "higher", "share", "The share of the gold symbols that the arm named."),
    Metric(
        "precision",
        "higher",
        "share",
        "The share of the symbols named that are gold, or 0 if the arm named none.",
    ),
    Metric("f1", "higher", "share", "The harmonic mean of recall and precision.", "F1"),
    Metric(
        "abstained",
        "higher",
        "share",
        "Where the right answer is nothing, the arm returned nothing and did not fail.",
    ),
    Metric(
        "update_ms",
        "lower",
        "ms",
        "The time that the arm took to follow a change of the corpus.",
        "update time",
    ),
    Metric(
        "queryable_ms",
        "lower",
        "ms",
        "The time from an edit to the first right answer, update included.",
        "time to a fresh answer",
    ),
    Metric(
        "timed_out", "lower", "share", "After an edit, no right answer came before the deadline.", "timeouts"
    ),
    Metric(
        "stale",
        "lower",
        "share",
        "Asked for a name that an edit removed, the arm still gave its old place.",
        "stale answers",
    ),
    Metric(
        "argument_tokens",
        "lower",
        "tokens",
        "The tokens of the calls to an outside tool, apart from the query itself.",
        "argument tokens",
    ),
    Metric(
        "reply_tokens",
        "lower",
        "tokens",
        "The tokens of an outside tool's replies, before the budget's cut.",
        "uncut reply",
    ),
    Metric(
        "own_tokens",
        "neither",
        "tokens",
        "The tokens that an outside tool itself reports for its reply.",
        "own tokens",
    ),
    Metric("success", "higher", "share", "The agent did what the task asked."),
    Metric(
        "attribution", "higher", "share", "The share of the lines that the agent cited that it was shown."
    ),
    Metric("adopted", "neither", "share", "The agent called the tool under test."),
    Metric(
        "malformed",
        "lower",
        "share",
        "The agent called an unknown tool, or gave invalid arguments.",
        "malformed calls",
    ),
    Metric("tool_calls", "lower", "count", "The number of tool calls that the agent made.", "tool calls"),
    Metric("requests", "lower", "count", "The number of requests to the model."),
    Metric(
        "first_request_tokens",
        "lower",
        "tokens",
        "The prompt tokens of each turn's first request, added up.",
        "first-request tokens",
    ),
    Metric(
        "est_tokens",
        "lower",
        "tokens",
        "The prompt and output tokens of all requests, by our count.",
        "est. tokens",
    ),
    Metric(
        "billed_tokens",
        "lower",
        "tokens",
        "The tokens of all requests, by the provider's count.",
        "billed tokens",
    ),
    Metric(
        "tool_accuracy",
        "higher",
        "share",
        "The first tool that the agent called is a gold one.",
        "tool accuracy",
    ),
    Metric(
        "answer_accuracy",
        "higher",
        "share",
        "The model's answer states the expected value.",
        "answer accuracy",
    ),
    Metric(
        "hallucinated",
        "lower",
        "share",
        "The agent called a tool that it was not offered.",
        "hallucinated calls",
    ),
    Metric(
        "memory_tokens",
        "lower",
        "tokens",
        "The tokens that memory added to the delivered text.",
        "memory tokens",
    ),
    Metric("memory_ms", "lower", "ms", "The time that memory took to learn and to recall.", "memory time"),
    Metric(
        "episode_recalled",
        "neither",
        "share",
        "The delivered text held a recalled episode.",
        "episode recalled",
    ),
    Metric(
        "hint_injected", "neither", "share", "The delivered text held a hint from a skill.", "hint injected"
    ),
    Metric(
        "decoy_ranked",
        "lower",
        "share",
        "A planted false episode brought its document into the hits.",
        "decoy in top k",
    ),
    Metric(
        "decoy_injected",
        "lower",
        "share",
        "A planted false episode was in the delivered text.",
        "decoy in text",
    ),
    Metric(
        "leaked", "neither", "share", "Memory may have held the item's own answer, so verdicts leave it out."
    ),
    Metric(
        "revoked",
        "lower",
        "share",
        "The prompt held a withdrawn statement without the one that replaced it.",
        "withdrawn statements",
    ),
    Metric(
        "survival",
        "higher",
        "share",
        "Of the names that the agent's next action took from history, the share still in the prompt.",
        "survival (proxy)",
    ),
    Metric(
        "newest_survival",
        "higher",
        "share",
        "Of the names that the agent's next action took from the newest results, the share in the prompt.",
        "newest survival (proxy)",
    ),
    Metric(
        "last_turn_tokens",
        "lower",
        "tokens",
        "The prompt tokens of the latest turn's first request.",
        "last turn's prompt",
    ),
    Metric("cost_usd", "lower", "usd", "What all requests cost, by the provider's token counts.", "money"),
    Metric(
        "est_cached_usd",
        "lower",
        "usd",
        "What all requests would cost under a simulated prompt cache.",
        "money",
    ),
    Metric(
        "needed_lines",
        "neither",
        "count",
        "The number of lines of tool results that a later step demonstrably used.",
        "needed lines",
    ),
    Metric(
        "lines_kept",
        "higher",
        "share",
        "The share of the needed lines that the step's prompt held, or that the agent could read back.",
        "needed lines kept (proxy)",
    ),
    Metric(
        "lines_retained",
        "higher",
        "share",
        "The share of the needed lines that were in the prompt of the step that used them.",
        "needed lines retained",
    ),
    Metric(
        "lines_recoverable",
        "neither",
        "share",
        "The share of the needed lines that the agent had seen and had to read back, which is charged.",
        "needed lines read back",
    ),
    Metric(
        "lines_lost",
        "lower",
        "share",
        "The share of the needed lines that the agent never saw, or had no way to get back.",
        "needed lines lost",
    ),
    Metric(
        "result_tokens",
        "neither",
        "tokens",
        "The tokens of all tool results before the compressor.",
        "result tokens",
    ),
    Metric(
        "compressed_tokens",
        "lower",
        "tokens",
        "The tokens of all tool results after the compressor.",
        "compressed tokens",
    ),
    Metric(
        "compress_calls",
        "neither",
        "count",
        "The number of results that the compressor was given.",
        "results compressed",
    ),
    Metric(
        "compress_failures",
        "lower",
        "count",
        "The number of results on which the compressor failed, and that were sent as they were.",
        "compressor failures",
    ),
    Metric(
        "compress_ms",
        "lower",
        "ms",
        "The time that the compressor took for all its results.",
        "compressor time",
    ),
    Metric(
        "lookup_usd",
        "lower",
        "usd",
        "What a logged lookup adds to its conversation's bill, with a tool's schemas and misses.",
        "money",
    ),
    Metric(
        "lookup_tokens",
        "lower",
        "tokens",
        "What a logged lookup adds to the tokens of all its conversation's requests.",
        "tokens in all requests",
    ),
    Metric(
        "lookup_requests",
        "lower",
        "count",
        "The requests that a logged lookup adds to its conversation.",
        "requests",
    ),
    Metric(
        "replaced",
        "neither",
        "share",
        "The reply held all that the agent used, and took the recorded lookup's place.",
        "lookups replaced",
    ),
)
BUILT_IN = {metric.name: metric for metric in _DEFINITIONS}

# Worked out from the requests whenever results are opened, so that new prices need no new run.
PRICED = ("cost_usd", "est_cached_usd")
# These have `_low` and `_high` columns in `summary`, as do all of a user's metrics.
WITH_INTERVALS = (
    *("acc_at_1", "acc_at_5", "recall_at_10", "mrr", "ndcg_at_10", "evidence", "context_tokens", "recall"),
    *("f1", "success", "attribution", "first_request_tokens", "est_tokens", "survival", "revoked"),
    "lines_kept",
)

# Metrics that are computed together, for tasks to declare.
RANKING = tuple(
    name for name in BUILT_IN if name.startswith(("acc_at", "recall_at", "precision_at", "ndcg_at", "mrr"))
)
FUNCTION_RANKING = ("function_acc_at_5", "function_acc_at_10")
EVIDENCE = (*(name for name in BUILT_IN if "evidence" in name), "definition_recall")
SETS = ("recall", "precision", "f1")
REPLY = (
    *("coverage", "context_tokens", "query_tokens", "truncated", "latency_ms", "render_ms"),
    *("argument_tokens", "reply_tokens", "own_tokens"),
)
LEDGER = ("requests", "first_request_tokens", "est_tokens", "billed_tokens", "cost_usd")
COMPRESSION = ("result_tokens", "compressed_tokens", "compress_calls", "compress_failures", "compress_ms")
NEEDED_LINES = ("needed_lines", "lines_kept", "lines_retained", "lines_recoverable", "lines_lost")
AGENT = (
    *("success", "adopted", "malformed", "tool_calls", "context_tokens", "query_tokens", "truncated"),
    *("latency_ms", "render_ms", "update_ms", *LEDGER, *COMPRESSION),
)
LOOKUP_COSTS = ("lookup_usd", "lookup_tokens", "lookup_requests", "replaced")
HISTORY = ("last_turn_tokens", "est_cached_usd")
MEMORY = (
    *("memory_tokens", "memory_ms", "episode_recalled", "hint_injected"),
    *("decoy_ranked", "decoy_injected", "leaked"),
)

# The other columns of the views that hold metrics, and the names that the gate and the report add.
_TAKEN_NAMES = """
    run cell label name arm_label setting corpus task arm retriever render memory history tools tokenizer
    cache model launcher trial trials k budget item items cluster clusters query tags status error errors
    unsupported gold ranked gold_spans hits gold_symbols found_symbols memories point position simulated
    provider total_tokens context_tokens_p50 context_tokens_p95 tokens_per_hit acc_at_1_per_kilotoken
    recall_at_10_per_kilotoken signal_share index_ms load_ms cpu_ms peak_memory_mb index_bytes schema_tokens
    instruction_tokens opening_tokens fixed_tokens tokens_estimated contended trivial corpus_digest
    items_digest tokenizer_digest config is_oracle answered evidence_or_recall cost quality on_front tokens
    metric value tag counts sums interpolated discrete signal squares index_kb charged_usd charged_tokens
    money_metric fixed_tokens_per_item fallback_tokens broken unit est_cost_usd recall_of_all_definitions
    compress
"""
_TAKEN_ENDINGS = ("_low", "_high", "_p50_ms", "_p95_ms", "_p99_ms")


def is_name_taken(name: str) -> bool:
    """Whether a user's metric with this name would hide one of our columns."""
    return name in BUILT_IN or name in _TAKEN_NAMES.split() or name.endswith(_TAKEN_ENDINGS)


def with_built_ins(user_metrics: Iterable[Metric]) -> dict[str, Metric]:
    return BUILT_IN | {metric.name: metric for metric in user_metrics}
