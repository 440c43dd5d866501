"""A language server on standard input and output, asked one question at a time."""

import logging
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from pylsp_jsonrpc.endpoint import Endpoint
from pylsp_jsonrpc.exceptions import JsonRpcException
from pylsp_jsonrpc.streams import JsonRpcStreamReader, JsonRpcStreamWriter

from runner.errors import InputError, one_line

# It would report every notification that we do not listen for.
logging.getLogger("pylsp_jsonrpc").setLevel(logging.CRITICAL)

_POLL_SECONDS = 0.1
# The protocol's number for a message that is an error.
_ERROR = 1
_PROJECT_FILES = "it sees only the corpus, so corpus.include may need its project files"
_ACKNOWLEDGED = ("client/registerCapability", "window/workDoneProgress/create", "window/showMessageRequest")
_CAPABILITIES = {
    "textDocument": {"callHierarchy": {}},
    "window": {"workDoneProgress": True},
    "workspace": {"configuration": True, "workspaceFolders": True},
}


class LanguageServer:
    def __init__(
        self, command: Sequence[str], root: Path, log: Path, environment: Mapping[str, str], seconds: float
    ) -> None:
        self._root, self._log, self._seconds = root, log, seconds
        self._messages: list[str] = []
        # What it is at, by token, and the last thing that it complained of.
        self._busy: dict[object, str] = {}
        self._complaint = ""
        with log.open("wb") as errors:
            self._child = subprocess.Popen(
                command,
                cwd=root,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )

    def initialise(self, settings: Mapping[str, Any], ready: str | None) -> None:
        """Returns once the server has logged a match for `ready`, and reports no work in progress."""
        handlers: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(_ACKNOWLEDGED, lambda _: None),
            "workspace/configuration": lambda p: [_section(settings, i.get("section")) for i in p["items"]],
            "window/logMessage": self._note_message,
            "window/showMessage": self._note_message,
            "$/progress": self._note_progress,
        }
        self._endpoint = Endpoint(handlers, JsonRpcStreamWriter(self._child.stdin).write)
        self._reader = threading.Thread(target=self._listen, daemon=True)
        self._reader.start()
        uri = self._root.as_uri()
        offered = self.ask(
            "initialize",
            processId=os.getpid(),
            rootUri=uri,
            workspaceFolders=[{"uri": uri, "name": "corpus"}],
            capabilities=_CAPABILITIES,
        )
        if offered.get("capabilities", {}).get("callHierarchyProvider") in (None, False):
            raise InputError("task.command: this language server has no call hierarchy")
        self.tell("initialized")
        self.tell("workspace/didChangeConfiguration", settings=dict(settings))
        if ready is not None:
            self._until(f"log {ready!r}", lambda: any(re.search(ready, text) for text in self._messages[:]))
        self.settle()

    def settle(self) -> None:
        self._until("finish its indexing", lambda: not self._busy)

    def tell(self, method: str, **parameters: Any) -> None:
        self._endpoint.notify(method, parameters)

    def ask(self, method: str, **parameters: Any) -> Any:
        answer: Future[Any] = self._endpoint.request(method, parameters)
        self._until(f"answer {method}", lambda: bool(wait([answer], _POLL_SECONDS).done))
        try:
            return answer.result()
        except JsonRpcException as error:
            raise InputError(f"the language server refused {method}: {one_line(error.message)}") from error

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        for pipe in (self._child.stdin, self._child.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()

    def _listen(self) -> None:
        # Whatever is not the protocol ends the reading, and `_until` reports it.
        with suppress(Exception):
            JsonRpcStreamReader(self._child.stdout).listen(self._endpoint.consume)

    def _note_message(self, message: Any) -> None:
        self._messages.append(message["message"])
        if message.get("type") == _ERROR:
            self._complaint = message["message"]

    def _note_progress(self, report: Any) -> None:
        value = report["value"]
        if value.get("kind") == "begin":
            self._busy[report["token"]] = f"{value.get('title', '')}: {value.get('message', '')}"
        elif value.get("kind") == "end":
            self._busy.pop(report["token"], None)

    def _until(self, what: str, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._seconds
        while not is_done():
            work = list(self._busy.values())
            # gopls shows a failure as work that never ends.
            if failure := next((title for title in work if title.lower().startswith("error")), None):
                raise InputError(f"the language server says: {one_line(failure)[:500]}; {_PROJECT_FILES}")
            if not self._reader.is_alive():
                raise InputError(
                    f"the language server stopped before it could {what}{self._last_words(work)}"
                )
            if time.monotonic() > deadline:
                limit = f"{self._seconds:g} s (task.timeout)"
                raise InputError(f"the language server did not {what} in {limit}{self._last_words(work)}")
            time.sleep(0.001)

    def _last_words(self, work: list[str]) -> str:
        said = self._complaint or self._log.read_bytes()[-500:].decode(errors="replace") or "; ".join(work)
        return f": {one_line(said)[:500]}" if said.strip() else ""


def _section(settings: Any, dotted: str | None) -> Any:
    for name in dotted.split(".") if dotted else ():
        settings = settings.get(name) if isinstance(settings, Mapping) else None
    return settings
