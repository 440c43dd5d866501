"""An outside tool as a retriever. Ties go as the tool orders them."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.contract import Broken, Corpus, Exchange, Hit, Identity, Overhead, Relation, Reply

from .asking import Asker, as_count
from .declaration import all_steps, check
from .extraction import Text
from .identity import check_paths, identify, require
from .locating import BY_NAME, Locator, rare_words
from .readiness import wait_until_found
from .starter import starter
from .steps import Stepper
from .templates import variables
from .workspace import ToolWorkspace

_READY_SECONDS = 30
_MAX_REPLY_BYTES = 4 << 20
_A_NAME = re.compile(r"[\w$]+((\.|::)[\w$]+)*")


class Tool:
    outside = True

    def __init__(self, **declared: Any) -> None:
        self._declared = declared = {name: value for name, value in declared.items() if value is not None}
        check(declared)
        check_paths(declared)
        self._can = declared.get("capabilities", {})
        self._stepper: Stepper | None = None
        self._opening: list[Exchange] = []
        self._not_ready: str | None = None
        self._by_name = 0
        if "update" in declared:
            self.update = self._update

    def identify(self) -> Identity:
        return identify(self._declared)

    def stage(self, corpus: Corpus, folder: Path, is_new: bool = True) -> None:
        """All that is our work and not the tool's, and so is off the clock."""
        require(self._declared)
        self._corpus, self._workspace = corpus, ToolWorkspace(folder, self._declared)
        (self._workspace.lay_out if is_new else self._workspace.adopt)(corpus)
        most = self._declared.get("max_reply_bytes", _MAX_REPLY_BYTES)
        self._stepper, self._locator = Stepper(self._workspace, most), Locator(corpus)
        self._asker = Asker(self._declared, self._workspace, self._stepper, self._locator)
        self._canaries = self._locator.canaries() or rare_words(corpus.documents)
        self._captured = folder / "captured.json"
        if "server" in self._declared:
            from .session import Session

            self._stepper.session = Session(self._declared["server"], self._workspace, most)

    def index(self, corpus: Corpus, folder: Path) -> None:
        if self._stepper is None:
            self.stage(corpus, folder)
        self._asker.perform("index", self._declared.get("index", ()))
        own = self._workspace.values
        self._captured.write_text(json.dumps({n: v for n, v in self._asker.values.items() if n not in own}))
        self._start()

    def load(self, corpus: Corpus, folder: Path) -> None:
        if self._stepper is None:
            self.stage(corpus, folder, is_new=False)
        self._asker.values |= json.loads(self._captured.read_text())
        self._start()

    def _start(self) -> None:
        assert self._stepper
        if self._stepper.session:
            self._stepper.session.open()
        self._asker.perform("setup", self._declared.get("setup", ()))
        self._opening = self._asker.perform("opening", self._declared.get("opening", ()))
        self._wait_for(self._canaries)
        if self._stepper.session:
            self._stepper.session.review_tools()

    def watch(self) -> None:
        self._asker.perform("watch", self._declared.get("watch", ()))

    def _update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        self._workspace.write(corpus, changed)
        for step in self._declared["update"] if self._declared["update"] != "auto" else ():
            per_file = any(name == "changed" for name, _ in variables(dict(step)))
            for name in changed if per_file else [""]:
                self._asker.perform("update", [step], changed=name)
        self._corpus = corpus
        self._locator.update(corpus, changed)

    def settle(self) -> None:
        """After an update that nobody is timing, wait until the tool has caught up."""
        if hasattr(self, "update"):
            self._wait_for(self._locator.canaries())

    def _wait_for(self, canaries: Sequence[tuple[str, str]]) -> None:
        """A tool that indexes in its first query does so here, and that counts as index time."""
        ready, steps = self._declared.get("ready", True), self._can.get("symbol") or self._can.get("search")
        if ready is False or not (steps and canaries):
            return
        seconds = ready.get("timeout", _READY_SECONDS) if isinstance(ready, dict) else _READY_SECONDS
        self._not_ready = wait_until_found(self._asker, steps, canaries, seconds, "server" in self._declared)

    def lookup(self, name: str, k: int) -> Reply:
        return self._answer("symbol" if "symbol" in self._can else "search", k, query=name, k=k)

    def search(self, query: str, k: int) -> Reply:
        is_name = "search" not in self._can and _A_NAME.fullmatch(query)
        return self._answer("symbol" if is_name else "search", k, query=query, k=k)

    def related(self, target: Hit, relation: Relation) -> Reply:
        qualified = target.symbol or ""
        name = qualified.rpartition(".")[2]
        given = {"path": target.document, "name": name, "qualified": qualified, "line": target.start}
        reply = self._answer(relation, None, **given)
        # Some tools count a symbol as part of its own impact, and list it first.
        first = next(iter(reply.hits), None)
        if relation == "impact" and first and (first.document, first.symbol) == (target.document, name):
            is_itself = first.start is not None and first.start <= (target.start or 0)
            return replace(reply, hits=reply.hits[1:]) if is_itself else reply
        return reply

    def _answer(self, capability: str, most: int | None, /, **given: Any) -> Reply:
        if capability not in self._can:
            return Reply(status="unsupported", reason=f"it declares no capability {capability!r}")
        reply = self._asker.ask(self._can[capability], **given)
        self._by_name += any(hit.via == BY_NAME for hit in reply.hits[:most])
        if self._not_ready and reply.status == "empty":
            return replace(reply, status="degraded", reason=self._not_ready)
        return replace(reply, hits=reply.hits[:most])

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        assert self._stepper and self._stepper.session
        text, structured, _ = self._stepper.session.call(name, self._workspace.real(arguments), None)
        return self._workspace.anonymised(text or structured)

    def starter(self) -> str:
        assert self._stepper and self._stepper.session
        document, name = (self._canaries or [("", "main")])[0]

        def attempt(step: Mapping[str, Any]) -> list[Text]:
            assert self._stepper
            values = self._asker.values | {"query": name, "k": 10}
            taken = self._stepper.take({**step, "timeout": _READY_SECONDS}, values, is_charged=True)[-1]
            return [taken.reply, *filter(None, [taken.structured])]

        canary = document, self._locator.line_of(document, name)
        return starter(self._declared["server"], self._stepper.session.tools, self._corpus, canary, attempt)

    def overhead(self) -> Overhead:
        session = self._stepper.session if self._stepper else None
        if session:
            with suppress(Broken):
                session.review_tools(always=True)
        clean, footprint = self._workspace.anonymised, self._workspace.footprint()
        footprint.pop(self._captured.name, None)
        schemas = (
            json.dumps([*session.tools.values()], ensure_ascii=False, separators=(",", ":"))
            if session
            else ""
        )
        instructions = clean(session.instructions) if session else ""
        return Overhead(
            clean(schemas), instructions, self._opening, footprint, as_count(self._asker.values.get("nodes"))
        )

    @property
    def caveats(self) -> list[str]:
        notes = [self._not_ready] if self._not_ready else []
        if self._by_name:
            notes.append(f"replies whose names ctxbench had to resolve to paths: {self._by_name:,}")
        if self._stepper and self._stepper.session:
            notes += self._stepper.session.caveats(
                {s["call"] for s in all_steps(self._declared) if "call" in s}
            )
        return notes

    def close(self) -> None:
        if self._stepper and self._stepper.session:
            self._stepper.session.close()
