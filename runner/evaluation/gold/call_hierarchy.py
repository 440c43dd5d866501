"""Where a definition is called and what it calls, asked of a language server on a scratch copy."""

import importlib.metadata
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from runner.contract import Unavailable
from runner.corpora.snapshot import Snapshot
from runner.evaluation.gold.definitions import Definition
from runner.io.digests import file_digest
from runner.io.downloads.cache import disk_cached

if TYPE_CHECKING:
    from runner.evaluation.gold.language_server import LanguageServer

log = logging.getLogger(__name__)

INSTALL = 'pip install ".[lsp]"'
# A document and a line in it.
Place = tuple[str, int]


@dataclass(frozen=True)
class Server:
    """How to start a language server. `identity` changes when its answers might."""

    name: str
    identity: object
    command: Sequence[str]
    environment: Mapping[str, str]
    ready: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


def basedpyright() -> Server:
    try:
        name = f"basedpyright {importlib.metadata.version('basedpyright')}"
    except importlib.metadata.PackageNotFoundError as error:
        raise Unavailable(f"gold for calls needs a language server: {INSTALL}") from error
    command = [sys.executable, "-P", "-c", "from basedpyright.langserver import main; main()", "--stdio"]
    analysis = {"autoSearchPaths": True, "diagnosticMode": "openFilesOnly", "typeCheckingMode": "off"}
    # With no Python on its PATH it finds no installed packages, so the gold depends on the corpus alone.
    environment = {"PATH": os.devnull, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    settings = {"basedpyright": {"analysis": analysis}, "python": {"analysis": analysis}}
    # Until it has logged this, it answers every request with null.
    return Server(name, name, command, environment, r"Found \d+ source file|No source files", settings)


def own_server(command: Sequence[str], ready: str | None, settings: Mapping[str, Any]) -> Server:
    program = shutil.which(os.path.expanduser(command[0]))
    if program is None:
        raise Unavailable(f"task.command: {command[0]} is not on the PATH")
    scripts = [file_digest(Path(word)) for word in (program, *command[1:]) if os.path.isfile(word)]
    # The server starts in the scratch copy, where a relative path would mean nothing.
    words = [os.path.abspath(word) if os.path.isfile(word) else word for word in (program, *command[1:])]
    identity = [*command, *scripts, ready, dict(settings)]
    return Server(Path(program).name, identity, words, dict(os.environ), ready, settings)


class CallHierarchy:
    """Each answer is cached, so an interrupted run resumes and a repeated one starts no server."""

    def __init__(self, snapshot: Snapshot, server: Server, seconds: float, stack: ExitStack) -> None:
        self._snapshot, self._server, self._seconds, self._stack = snapshot, server, seconds, stack
        self._running: LanguageServer | None = None

    def call_sites(self, definition: Definition) -> list[Place] | None:
        """None where the server does not know the definition."""
        return self._cached("incomingCalls", definition)

    def called(self, definition: Definition) -> list[Place] | None:
        return self._cached("outgoingCalls", definition)

    def _cached(self, method: str, definition: Definition) -> list[Place] | None:
        key = [self._snapshot.digest, self._server.identity, method, definition.document, definition.start]
        found = disk_cached("calls", [*key, definition.name], lambda: self._ask(method, definition))
        return None if found is None else [(document, line) for document, line in found]

    def _ask(self, method: str, definition: Definition) -> list[Place] | None:
        server = self._running or self._start()
        document = self._snapshot.corpus[definition.document]
        line = document.lines[definition.start - 1]
        # The name's own column: asked anywhere else on the line, a method is not found.
        pattern = rf"(?<![\w$]){re.escape(definition.name)}(?![\w$])"
        name = re.search(pattern + r"\s*[(<\[]", line) or re.search(pattern, line)
        column = len(line[: name.start() if name else 0].encode("utf-16-le")) // 2
        file = {"uri": (self._root / document.id).as_uri()}
        opened = file | {"languageId": document.language, "version": 1, "text": document.text}
        if document.id not in self._opened:
            self._opened.add(document.id)
            server.tell("textDocument/didOpen", textDocument=opened)
        position = {"line": definition.start - 1, "character": column}
        items = server.ask("textDocument/prepareCallHierarchy", textDocument=file, position=position)
        if not items:
            return None
        server.settle()
        places = []
        for call in server.ask(f"callHierarchy/{method}", item=items[0]) or ():
            lines = [found["start"]["line"] + 1 for found in call["fromRanges"]]
            if method == "incomingCalls":
                caller = call["from"]
                lines = lines or [caller["selectionRange"]["start"]["line"] + 1]
                places += [(self._document(caller["uri"]), line) for line in lines]
            elif not lines or any(definition.start <= line <= definition.end for line in lines):
                callee = call["to"]
                places.append((self._document(callee["uri"]), callee["selectionRange"]["start"]["line"] + 1))
        return sorted({place for place in places if place[0] in self._snapshot.corpus})

    def _document(self, uri: str) -> str:
        return unquote(urlsplit(uri).path).removeprefix(f"{self._root}/")

    def _start(self) -> "LanguageServer":
        try:
            from runner.evaluation.gold.language_server import LanguageServer
        except ImportError as error:
            raise Unavailable(f"talking to a language server needs an extra: {INSTALL}") from error
        log.info("asking %s for the calls; its answers are cached", self._server.name)
        scratch = Path(self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self._root = scratch.resolve() / "corpus"
        self._opened: set[str] = set()
        for document in self._snapshot.corpus:
            # Ids from a user's own file of documents need not be safe paths.
            if not document.id.startswith("/") and ".." not in PurePosixPath(document.id).parts:
                (self._root / document.id).parent.mkdir(parents=True, exist_ok=True)
                (self._root / document.id).write_text(document.text, encoding="utf-8")
        self._root.mkdir(exist_ok=True)
        server = self._server
        self._running = LanguageServer(
            server.command, self._root, scratch / "log", server.environment, self._seconds
        )
        self._stack.callback(self._running.close)
        self._running.initialise(server.settings, server.ready)
        return self._running
