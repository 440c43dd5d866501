"""Reads a Harbor job: a folder for each trial, with its `result.json` and `agent/trajectory.json`.

- A trial's folder has a shortened name, so the task is `task_name`. Trials of one task are repeats.
- The job's own `result.json` has no `task_name`.
- A trial with an exception may still have a reward. One without a reward scores 0, as it does in Harbor.
- `agent/` also holds the agent's own logs of the same requests, so only the ATIF files are read.
- A trial of several steps has a result and an `agent/` for each, under `step_results` and `steps/`.
- `n_input_tokens` includes the cached ones, and does not say how many were written to the cache.
"""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.io.records import json_values
from runner.io.text import storable
from runner.models.price_names import with_suggestion
from runner.models.prices import find_rate
from runner.models.wire import as_list, get_nested
from runner.trajectories.log_set import LogPath
from runner.trajectories.outcomes.logged_runs import LoggedRun, TaskLogs
from runner.trajectories.outcomes.runs import AgentRun
from runner.trajectories.pricing import Prices
from runner.trajectories.readers.conversions import split_usage, token_count

RESULT_FILE = "result.json"
_TOKEN_KINDS = ("input", "output", "cache")
_TRAJECTORY_GLOBS = ("agent/trajectory*.json", "steps/*/agent/trajectory*.json")


@dataclass(frozen=True)
class HarborTrial:
    folder: Path
    # Its `result.json`, or what its `config.json` says if it never finished.
    result: dict[str, Any]

    @property
    def task(self) -> str:
        return storable(str(self.result["task_name"]))

    @property
    def agent(self) -> str | None:
        """The agent and its model, if the trial got far enough to name them."""
        info = self.result.get("agent_info")
        names = [get_nested(info, "name"), get_nested(info, "model_info", "name")]
        return " with ".join(str(name) for name in names if name) or None

    def logs(self, root: Path) -> TaskLogs:
        paths = sorted(path for glob in _TRAJECTORY_GLOBS for path in self.folder.glob(glob))
        # The main trajectory has the shortest name.
        paths.sort(key=lambda path: len(path.name))
        files = [
            LogPath(path, storable(str(path)), storable(str(path.relative_to(root))), False) for path in paths
        ]
        return TaskLogs(self.task, files, is_one_run=True)

    def run(self, logged: LoggedRun | None, reward: str | None, prices: Prices) -> AgentRun:
        steps = as_list(self.result.get("step_results"))
        errors = [get_nested(part, "exception_info", "exception_type") for part in (self.result, *steps)]
        error = next((str(name)[:80] for name in errors if name), None)
        success = self._reward(reward)
        if success is None:
            error = error or "no reward"
        run = logged.run if logged else AgentRun(task=self.task, success=None, usd=None)
        run = replace(run, success=success or 0.0, error=error)

        totals = [self.result.get("agent_result")]
        totals = totals if totals[0] else [get_nested(step, "agent_result") for step in steps]
        stated = self._stated_usd(totals)
        # The user's own prices come first. A trajectory that states more has subagents that the total lacks.
        if run.usd is not None and logged and (prices or not stated or logged.stated_usd >= stated - 1e-6):
            return run
        if stated:
            return _with_total(run, stated)
        if logged:
            logged.check_priced()
        return self._estimate(run, totals, prices)

    def _reward(self, name: str | None) -> float | None:
        rewards = get_nested(self.result, "verifier_result", "rewards")
        if not rewards or not isinstance(rewards, dict):
            return None
        name = name or (next(iter(rewards)) if len(rewards) == 1 else "reward")
        if name not in rewards:
            raise self._error(f"it has no reward {name!r}; add --success with one of: {', '.join(rewards)}")
        if not isinstance(rewards[name], int | float) or not 0 <= rewards[name] <= 1:
            raise self._error(f"its {name} is {rewards[name]!r}; expected a number from 0 to 1")
        return float(rewards[name])

    def _stated_usd(self, totals: Sequence[Any]) -> float:
        amounts = [get_nested(total, "cost_usd") or 0 for total in totals]
        if not all(isinstance(amount, int | float) and 0 <= amount < 1e9 for amount in amounts):
            raise self._error("its cost_usd is not a number of 0 or more")
        return math.fsum(amounts)

    def _estimate(self, run: AgentRun, totals: Sequence[Any], prices: Prices) -> AgentRun:
        """Prices the trial's total tokens."""
        model = get_nested(self.result, "agent_info", "model_info", "name")
        usd = 0.0
        for total in totals:
            for name, counts in (get_nested(total, "model_usage") or {model: total}).items():
                prompt, output, cached = (token_count(counts, f"n_{kind}_tokens") for kind in _TOKEN_KINDS)
                if not prompt + output:
                    continue
                # The total is of many requests, so the price of one very long prompt does not apply.
                rate = find_rate((name,), prices)
                cost = rate.cost(split_usage(prompt, output, cached, 0)) if rate else None
                if cost is None:
                    label = with_suggestion(str(name), prices)
                    raise self._error(f"no price is known for {label}; give one with --prices FILE")
                usd += cost
        return replace(run, usd=usd, basis="estimated") if usd else run

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.folder / RESULT_FILE}: {cause}")


def _with_total(run: AgentRun, usd: float) -> AgentRun:
    """The sources keep their shares, so that they still add up to the cost."""
    if not (run.usd and run.usd_by_source):
        return replace(run, usd=usd, basis="reported", usd_by_source=None)
    scale = usd / run.usd
    return replace(
        run, usd=usd, usd_by_source={source: scale * part for source, part in run.usd_by_source.items()}
    )


def find_trials(root: Path) -> list[HarborTrial]:
    """Returns nothing if this is not a Harbor job, or a folder of them."""
    trials = []
    unfinished = []
    for folder, subfolders, names in os.walk(root):
        subfolders.sort()
        result = _read_object(Path(folder, RESULT_FILE)) if RESULT_FILE in names else {}
        if "task_name" in result:
            trials.append(HarborTrial(Path(folder), result))
            subfolders.clear()
        elif "config.json" in names and "trial.log" in names:
            unfinished.append(Path(folder))
            subfolders.clear()
    # A trial that was copied, such as into a resumed job, keeps its id.
    distinct = {repr(trial.result) if "id" in trial.result else str(trial.folder): trial for trial in trials}
    return [*distinct.values(), *_unfinished_trials(unfinished, trials)]


def _unfinished_trials(folders: Sequence[Path], finished: Sequence[HarborTrial]) -> Iterator[HarborTrial]:
    """A trial that was killed has no result, but has spent money and solved nothing."""
    names = {trial.task.rpartition("/")[2]: trial.task for trial in finished}
    for folder in folders:
        task = _read_object(folder / "config.json").get("task")
        name = str(get_nested(task, "name") or Path(str(get_nested(task, "path") or folder.name)).name)
        result = {"task_name": names.get(name, name), "exception_info": {"exception_type": "unfinished"}}
        yield HarborTrial(folder, result)


def _read_object(path: Path) -> dict[str, Any]:
    _, value = next(json_values(path), (0, None))
    return value if isinstance(value, dict) else {}
