"""An outside agent's command as an arm: it works in a checkout, and reaches the model only through a tap."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from runner.contract import Message, Unavailable
from runner.errors import InputError, one_line, seconds
from runner.execution.agent.checkout import Checkout, checked_out
from runner.execution.agent.conversation import TurnResult
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool, Observation
from runner.execution.agent.workspace import Workspace
from runner.execution.proxy.limiter import ProxyLimiter
from runner.execution.proxy.server import tap
from runner.io.digests import file_digest, value_digest
from runner.models.metering.meter import Account
from runner.models.metering.prompts import PromptEntry

_VARIABLE = re.compile(r"\{(prompt|root|home|here|url|key|model)\}")


@dataclass(frozen=True)
class OutsideAgent:
    command: Sequence[str]
    # For every turn but the first, where that takes other flags.
    resume: Sequence[str] | None = None
    env: Mapping[str, Any] = field(default_factory=dict)
    pass_env: Sequence[str] = ()
    timeout: float = 900
    # Whether it is handed the retriever's context with the question.
    inject: bool = False
    # Globs of the tools under test, which it must call to win.
    testing: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("command", "resume", "pass_env", "testing"):
            if not isinstance(getattr(self, name), list | tuple | None) or not self.command:
                raise InputError(f"agent.{name} must be a list of words")
        if any(isinstance(word, dict) for word in (*self.command, *(self.resume or ()), *self.env.values())):
            raise InputError('agent: quote a word that starts with a brace, as in "{prompt}"')
        seconds("agent.timeout", self.timeout)

    @property
    def digest(self) -> str:
        """Of the program, and of each file that the command names."""
        words = [str(word).replace("{here}", os.getcwd()) for word in (*self.command, *(self.resume or ()))]
        if not (program := shutil.which(words[0])):
            raise Unavailable(f"the agent's program {os.path.basename(words[0])!r} is not installed")
        files = [program, *(word for word in words[1:] if os.path.isabs(word) and os.path.isfile(word))]
        return value_digest([file_digest(Path(file)) for file in files])

    def adopted(self, called: Sequence[str], tools: Sequence[AgentTool]) -> bool | None:
        return (
            any(fnmatchcase(n, str(glob)) for n in called for glob in self.testing) if self.testing else None
        )

    @contextmanager
    def session(
        self, account: Account, system: str, workspace: Workspace, limits: Limits
    ) -> Iterator["_Session"]:
        with checked_out(workspace.corpus) as checkout:
            yield _Session(self, account, system, workspace, limits, checkout)


@dataclass
class _Session:
    agent: OutsideAgent
    account: Account
    system: str
    workspace: Workspace
    limits: Limits
    checkout: Checkout
    observations: list[Observation] = field(default_factory=list)
    messages: Sequence[Message] = ()
    _turns: int = 0
    _seen: set[tuple[str | None, str]] = field(default_factory=set)

    def turn(self, said: PromptEntry, is_last: bool = True) -> TurnResult:
        self._turns += 1
        prompt = said.message.text if self._turns > 1 else f"{self.system}\n\n{said.message.text}"
        gate = ProxyLimiter(self.account, self.limits, secrets.token_hex(24))
        ending = self._run(prompt, gate)
        for call, text in gate.results:
            if (call, text) not in self._seen:
                self._seen.add((call, text))
                asked, shown = map(self.checkout.anonymised, (gate.calls.get(call, ""), text))
                self.observations.append(Observation(shown, self.workspace.mentioned(f"{asked} {shown}")))
        self._take_edits()
        return ending

    def _run(self, prompt: str, gate: ProxyLimiter) -> TurnResult:
        agent, meter = self.agent, self.account.meter
        with tap(meter.model_handle.model.url, gate) as url:
            places = {"root": self.checkout.root, "home": self.checkout.home, "here": os.getcwd()}
            values = {
                "prompt": prompt,
                "url": url,
                "key": gate.password,
                "model": meter.model_handle.name,
                **places,
            }

            def filled(word: object) -> str:
                return _VARIABLE.sub(lambda found: str(values[found[1]]), str(word))

            words = (self._turns > 1 and agent.resume) or agent.command
            api = meter.model_handle.provider.upper()
            environment = {name: os.environ[name] for name in agent.pass_env if name in os.environ}
            environment |= {f"{api}_BASE_URL": url, f"{api}_API_KEY": gate.password}
            environment |= {str(name): filled(value) for name, value in agent.env.items()}
            argv = list(map(filled, words))
            argv[0] = os.path.abspath(shutil.which(argv[0]) or argv[0])
            given = "" if any("{prompt}" in str(word) for word in words) else prompt
            ran = self.checkout.run(
                argv, agent.timeout, gate.check, environment, given, keeps_errors_apart=True
            )
        gate.finish(ran.code == 0)
        if gate.limit:
            return TurnResult(status="degraded", reason=gate.limit)
        if ran.code is None:
            return TurnResult(status="timeout", reason=f"the agent did not end in {agent.timeout:g} s")
        if ran.code or not gate.requests:
            cause = (
                f"exited with code {ran.code}"
                if ran.code
                else "sent no request through the tap, so its cost is unknown"
            )
            said = meter.mask(one_line(ran.errors or ran.output))[-400:]
            return TurnResult(status="error", reason=f"the agent {cause}: {said}")
        return TurnResult(meter.mask(ran.output))

    def _take_edits(self) -> None:
        """What it did to protected files is left behind in its checkout."""
        corpus, found = self.workspace.corpus, self.checkout.read()
        changed = {
            n: found.get(n)
            for n in {*found, *(d.id for d in corpus)}
            if n not in corpus or found.get(n) != corpus[n].text
        }
        if allowed := {name: text for name, text in changed.items() if not self.workspace.is_protected(name)}:
            self.workspace.put(allowed)
