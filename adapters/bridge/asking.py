"""Takes a list of steps: one of the lifecycle, which must work, or a capability, which gives a reply."""

from collections.abc import Mapping, Sequence
from typing import Any

from runner.contract import FAILURES, Exchange, Hit, Reply, Status

from .declaration import Step
from .locating import Locator
from .outcomes import StepOutcome, judge
from .steps import Stepper, Taken
from .workspace import ToolWorkspace


class StepFailed(Exception):
    """A step of the lifecycle did not work, so nothing that follows could be trusted."""


class Asker:
    def __init__(
        self, declared: Mapping[str, Any], workspace: ToolWorkspace, stepper: Stepper, locator: Locator
    ) -> None:
        self._declared, self._workspace, self._stepper, self._locator = declared, workspace, stepper, locator
        # The folders, and what the lifecycle has captured.
        self.values = dict(workspace.values)

    def perform(self, section: str, steps: Sequence[Step], **given: Any) -> list[Exchange]:
        exchanges = []
        for number, step in enumerate(steps):
            tries = self._stepper.take(step, self.values | given, is_charged=False)
            # Only `error_if` is meant for every reply; the other rules are about answers.
            outcome = judge(tries[-1], step, {"error_if": self._declared.get("error_if", ())}, ())
            if outcome.status in FAILURES or (outcome.status == "empty" and "capture" in step):
                raise StepFailed(f"{section}.{number}: {outcome.reason or 'its reply is empty'}")
            self.values |= {name: self._workspace.real(value) for name, value in outcome.captured.items()}
            exchanges += [taken.exchange for taken in tries]
        return exchanges

    def ask(self, steps: Sequence[Step], **given: Any) -> Reply:
        values, hits = self.values | given, list[Hit]()
        outcomes: list[StepOutcome] = []
        tries: list[Taken] = []
        texts: list[str] = []
        for number, step in enumerate(steps):
            if step.get("when") == "no_hits" and hits:
                continue
            *earlier, taken = self._stepper.take(step, values, is_charged=True)
            is_answer = number == len(steps) - 1 or steps[number + 1].get("when") == "no_hits"
            extractors = step.get("extract", self._declared.get("extract", ()) if is_answer else ())
            outcomes.append(outcome := judge(taken, step, self._declared, extractors))
            tries += [*earlier, taken]
            texts += [*(attempt.reply.text for attempt in earlier), outcome.text]
            via = step.get("call") or str(step["run"][0]).rpartition("/")[2]
            hits += (hit for found in outcome.found for hit in self._locator.hits(found, via))
            values |= {name: self._workspace.real(value) for name, value in outcome.captured.items()}
            lacking = step.get("capture", {}).keys() - values.keys() - {"tokens"}
            if outcome.status in FAILURES or lacking:
                break
        worst = next(
            (o for wanted in (FAILURES, ("degraded",)) for o in outcomes if o.status in wanted), None
        )
        status: Status = worst.status if worst else "ok" if hits else "empty"
        estimates = [n for o in outcomes if (n := as_count(o.captured.get("tokens"))) is not None]
        return Reply(
            list(dict.fromkeys(hits)),
            "".join(text.removesuffix("\n") + "\n" for text in texts if text),
            status,
            worst.reason if worst else None,
            [taken.exchange for taken in tries],
            sum(estimates) if estimates else None,
        )


def as_count(value: object) -> int | None:
    text = str(value).replace(",", "").partition(".")[0]
    return int(text) if text.isascii() and text.isdigit() and len(text) < 16 else None
