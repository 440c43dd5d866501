"""Takes one step, `run` or `call`, and says what came back."""

import json
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from runner.contract import Exchange, Status

from .declaration import Step
from .extraction import Text
from .processes import last_words, run
from .templates import fill
from .workspace import ToolWorkspace, as_text

if TYPE_CHECKING:
    from .session import Session

_UNTIL_SECONDS = 600


@dataclass(frozen=True)
class Taken:
    request: str
    reply: Text
    # An MCP reply's structured content, where it has text too. It is read only if the text will not do.
    structured: Text | None = None
    # Set where the step itself went wrong, whatever the reply says.
    status: Status | None = None
    reason: str | None = None

    @property
    def exchange(self) -> Exchange:
        return Exchange(self.request, self.reply.text)


class Stepper:
    def __init__(self, workspace: ToolWorkspace, most: int) -> None:
        self._workspace, self._most = workspace, most
        self.session: Session | None = None

    def take(self, step: Step, values: Mapping[str, Any], is_charged: bool) -> list[Taken]:
        """More than once only with `until`; then the step's timeout covers them all."""
        if "until" not in step:
            return [self._once(step, values, step.get("timeout"), is_charged)]
        seconds, tries = step.get("timeout", _UNTIL_SECONDS), list[Taken]()
        started = time.monotonic()
        while (waited := time.monotonic() - started) < seconds:
            time.sleep(min(waited * 0.1, 1))
            tries.append(self._once(step, values, seconds, is_charged))
            if tries[-1].status or tries[-1].reply.meets(step["until"]) is not None:
                return tries
        last = tries.pop()
        return [
            *tries,
            Taken(last.request, last.reply, None, "timeout", f"until did not hold in {seconds:g} s"),
        ]

    def _once(self, step: Step, values: Mapping[str, Any], seconds: float | None, is_charged: bool) -> Taken:
        clean = self._workspace.anonymised
        if "run" in step:
            return self._run(step, values, seconds, is_charged)
        assert self.session
        arguments = fill(step.get("arguments", {}), values)
        text, structured, is_error = self.session.call(step["call"], arguments, seconds)
        request = clean(f"{step['call']} {json.dumps(arguments, ensure_ascii=False, separators=(',', ':'))}")
        reply, other = (
            Text(clean(text or structured)),
            Text(clean(structured)) if text and structured else None,
        )
        return Taken(
            request, reply, other, *(("error", reply.text[:400] or "isError") if is_error else (None, None))
        )

    def _run(self, step: Step, values: Mapping[str, Any], seconds: float | None, is_charged: bool) -> Taken:
        workspace = self._workspace
        argv, given = (
            list(map(as_text, fill(step["run"], values))),
            as_text(fill(step.get("stdin", ""), values)),
        )
        # An agent would type the program's name, wherever it is installed.
        typed = [workspace.anonymised(word).replace(f"{values['here']}/", "") for word in argv]
        request = workspace.anonymised(
            shlex.join([typed[0].rpartition("/")[2], *typed[1:]]) + (f"\n{given}" if given else "")
        )
        try:
            done = run(argv, workspace.root, workspace.environment, given, seconds, self._most, is_charged)
        except (OSError, ValueError) as error:
            return Taken(request, Text(""), None, "error", f"{argv[0]} could not be started: {error}")
        text = workspace.anonymised(done.output.decode(errors="replace"))
        if done.flooded and is_charged:
            cause = f"{argv[0]} flooded its output, which was cut at {self._most:,} bytes (max_reply_bytes)"
            return Taken(request, Text(text[: text.rfind("\n") + 1] or text), None, "degraded", cause)
        said = workspace.anonymised(last_words(done.errors))
        if done.code is None:
            return Taken(
                request, Text(text), None, "timeout", f"{argv[0]} did not end in {seconds:g} s{said}"
            )
        # The code that means "no match" is also that of many a crash, which only standard error tells.
        has_crashed = done.code and done.errors.strip() and not text.strip()
        if (
            has_crashed
            and Text(done.errors.decode(errors="replace")).meets(step.get("empty_if", ())) is not None
        ):
            has_crashed = False
        if has_crashed or done.code not in step.get("exit_codes", [0]):
            said = said or last_words(text.encode()).replace("standard error", "output")
            return Taken(request, Text(text), None, "error", f"{argv[0]} exited with code {done.code}{said}")
        return Taken(request, Text(text))
