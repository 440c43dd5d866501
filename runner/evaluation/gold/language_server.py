"""A client that runs a language server over standard input and output, one request at a time."""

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

# Otherwise the library logs every notification that has no handler.
logging.getLogger("pylsp_jsonrpc").setLevel(logging.CRITICAL)

_POLL_SECONDS = 0.1
# The protocol's MessageType.Error.
_ERROR_MESSAGE_TYPE = 1
_PROJECT_FILES_HINT = "it sees only the corpus, so you may need to add its project files to corpus.include"
# Requests from the server that only need an empty response.
_IGNORED_REQUESTS = (
    "client/registerCapability",
    "window/workDoneProgress/create",
    "window/showMessageRequest",
)
_CAPABILITIES = {
    "textDocument": {"callHierarchy": {}},
    "window": {"workDoneProgress": True},
    "workspace": {"configuration": True, "workspaceFolders": True},
}


class LanguageServer:
    def __init__(
        self,
        command: Sequence[str],
        root: Path,
        log_path: Path,
        environment: Mapping[str, str],
        timeout: float,
    ) -> None:
        self._root = root
        self._log_path = log_path
        self._timeout = timeout
        self._messages: list[str] = []
        # The titles of the server's work in progress, by progress token.
        self._work_in_progress: dict[object, str] = {}
        self._last_error = ""
        with log_path.open("wb") as log_file:
            self._process = subprocess.Popen(
                command,
                cwd=root,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_file,
                start_new_session=True,
            )

    def initialise(self, settings: Mapping[str, Any], ready: str | None) -> None:
        """Returns once the server has logged a match for `ready` and reports no work in progress."""
        handlers: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(_IGNORED_REQUESTS, lambda _: None),
            "workspace/configuration": lambda request: [
                _settings_section(settings, item.get("section")) for item in request["items"]
            ],
            "window/logMessage": self._on_message,
            "window/showMessage": self._on_message,
            "$/progress": self._on_progress,
        }
        self._endpoint = Endpoint(handlers, JsonRpcStreamWriter(self._process.stdin).write)
        self._reader = threading.Thread(target=self._listen, daemon=True)
        self._reader.start()
        uri = self._root.as_uri()
        response = self.request(
            "initialize",
            processId=os.getpid(),
            rootUri=uri,
            workspaceFolders=[{"uri": uri, "name": "corpus"}],
            capabilities=_CAPABILITIES,
        )
        if response.get("capabilities", {}).get("callHierarchyProvider") in (None, False):
            raise InputError("task.command: this language server has no call hierarchy; choose one that does")
        self.notify("initialized")
        self.notify("workspace/didChangeConfiguration", settings=dict(settings))
        if ready is not None:
            self._wait_for(f"log {ready!r}", lambda: self._has_logged(ready))
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        self._wait_for("finish its indexing", lambda: not self._work_in_progress)

    def notify(self, method: str, **parameters: Any) -> None:
        self._endpoint.notify(method, parameters)

    def request(self, method: str, **parameters: Any) -> Any:
        future: Future[Any] = self._endpoint.request(method, parameters)
        self._wait_for(f"answer {method}", lambda: bool(wait([future], _POLL_SECONDS).done))
        try:
            return future.result()
        except JsonRpcException as error:
            raise InputError(f"the language server refused {method}: {one_line(error.message)}") from error

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()

    def _has_logged(self, pattern: str) -> bool:
        # Iterate over a copy, because the reader thread appends to the list.
        return any(re.search(pattern, message) for message in self._messages.copy())

    def _listen(self) -> None:
        # Output that violates the protocol ends this thread, which `_wait_for` then reports.
        with suppress(Exception):
            JsonRpcStreamReader(self._process.stdout).listen(self._endpoint.consume)

    def _on_message(self, message: Any) -> None:
        self._messages.append(message["message"])
        if message.get("type") == _ERROR_MESSAGE_TYPE:
            self._last_error = message["message"]

    def _on_progress(self, report: Any) -> None:
        value = report["value"]
        if value.get("kind") == "begin":
            self._work_in_progress[report["token"]] = f"{value.get('title', '')}: {value.get('message', '')}"
        elif value.get("kind") == "end":
            self._work_in_progress.pop(report["token"], None)

    def _wait_for(self, action: str, is_done: Callable[[], bool]) -> None:
        """Polls `is_done`. `action` is a verb phrase for the error if the server fails or times out."""
        deadline = time.monotonic() + self._timeout
        while not is_done():
            titles = list(self._work_in_progress.values())
            for title in titles:
                # gopls reports a failure as work that never ends.
                if title.lower().startswith("error"):
                    raise InputError(
                        f"the language server says: {one_line(title)[:500]}; {_PROJECT_FILES_HINT}"
                    )
            if not self._reader.is_alive():
                detail = self._error_detail(titles)
                raise InputError(f"the language server stopped before it could {action}{detail}")
            if time.monotonic() > deadline:
                limit = f"{self._timeout:g} s (task.timeout)"
                detail = self._error_detail(titles)
                raise InputError(f"the language server did not {action} in {limit}{detail}")
            time.sleep(0.001)

    def _error_detail(self, titles: list[str]) -> str:
        """Returns a suffix for an error: the last error message, the end of stderr, or the pending work."""
        detail = (
            self._last_error
            or self._log_path.read_bytes()[-500:].decode(errors="replace")
            or "; ".join(titles)
        )
        return f": {one_line(detail)[:500]}" if detail.strip() else ""


def _settings_section(settings: Any, dotted_name: str | None) -> Any:
    if not dotted_name:
        return settings
    for name in dotted_name.split("."):
        settings = settings.get(name) if isinstance(settings, Mapping) else None
    return settings
