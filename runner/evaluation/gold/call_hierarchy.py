"""Finds a definition's callers and callees by querying a language server on a scratch copy of the corpus."""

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
# A document id and a line number.
Location = tuple[str, int]


@dataclass(frozen=True)
class Server:
    """How to start a language server. `identity` is a cache key that changes whenever its answers might."""

    name: str
    identity: object
    command: Sequence[str]
    environment: Mapping[str, str]
    # A regex for the log message that shows the server is ready.
    ready: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


def basedpyright() -> Server:
    try:
        name = f"basedpyright {importlib.metadata.version('basedpyright')}"
    except importlib.metadata.PackageNotFoundError as error:
        raise Unavailable(f"gold for calls needs a language server: {INSTALL}") from error
    command = [sys.executable, "-P", "-c", "from basedpyright.langserver import main; main()", "--stdio"]
    analysis = {"autoSearchPaths": True, "diagnosticMode": "openFilesOnly", "typeCheckingMode": "off"}
    # Without Python on its PATH the server finds no installed packages, so gold depends only on the corpus.
    environment = {"PATH": os.devnull, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    settings = {"basedpyright": {"analysis": analysis}, "python": {"analysis": analysis}}
    # Until the server has logged this, it answers every request with null.
    ready = r"Found \d+ source file|No source files"
    return Server(name, name, command, environment, ready, settings)


def custom_server(command: Sequence[str], ready: str | None, settings: Mapping[str, Any]) -> Server:
    program = shutil.which(os.path.expanduser(command[0]))
    if program is None:
        raise Unavailable(f"task.command: {command[0]} is not on the PATH")
    words = [program, *command[1:]]
    file_digests = [file_digest(Path(word)) for word in words if os.path.isfile(word)]
    # The server starts in the scratch copy, where relative paths would not resolve.
    absolute_command = [os.path.abspath(word) if os.path.isfile(word) else word for word in words]
    identity = [*command, *file_digests, ready, dict(settings)]
    return Server(Path(program).name, identity, absolute_command, dict(os.environ), ready, settings)


class CallHierarchy:
    """Caches each answer on disk, so an interrupted run resumes and a repeated run starts no server."""

    def __init__(self, snapshot: Snapshot, server: Server, timeout: float, stack: ExitStack) -> None:
        self._snapshot = snapshot
        self._server = server
        self._timeout = timeout
        self._stack = stack
        self._client: LanguageServer | None = None
        self._opened_documents: set[str] = set()

    def call_sites(self, definition: Definition) -> list[Location] | None:
        """Returns where the definition is called, or None if the server does not know it."""
        return self._cached_query("incomingCalls", definition)

    def callees(self, definition: Definition) -> list[Location] | None:
        """Returns where its callees are defined, or None if the server does not know the definition."""
        return self._cached_query("outgoingCalls", definition)

    def _cached_query(self, method: str, definition: Definition) -> list[Location] | None:
        key = [
            self._snapshot.digest,
            self._server.identity,
            method,
            definition.document,
            definition.start,
            definition.name,
        ]
        rows = disk_cached("calls", key, lambda: self._query(method, definition))
        if rows is None:
            return None
        return [(document, line) for document, line in rows]

    def _query(self, method: str, definition: Definition) -> list[Location] | None:
        client = self._client or self._start_server()
        document = self._snapshot.corpus[definition.document]
        column = _name_column(definition.name, document.lines[definition.start - 1])
        file = {"uri": (self._root / document.id).as_uri()}
        if document.id not in self._opened_documents:
            self._opened_documents.add(document.id)
            contents = {"languageId": document.language, "version": 1, "text": document.text}
            client.notify("textDocument/didOpen", textDocument=file | contents)
        position = {"line": definition.start - 1, "character": column}
        items = client.request("textDocument/prepareCallHierarchy", textDocument=file, position=position)
        if not items:
            return None
        client.wait_until_idle()
        locations = []
        for call in client.request(f"callHierarchy/{method}", item=items[0]) or ():
            lines = [_first_line(call_range) for call_range in call["fromRanges"]]
            if method == "incomingCalls":
                caller = call["from"]
                lines = lines or [_first_line(caller["selectionRange"])]
                locations += [(self._document_id(caller["uri"]), line) for line in lines]
            elif not lines or any(definition.start <= line <= definition.end for line in lines):
                callee = call["to"]
                locations.append((self._document_id(callee["uri"]), _first_line(callee["selectionRange"])))
        return sorted({(name, line) for name, line in locations if name in self._snapshot.corpus})

    def _document_id(self, uri: str) -> str:
        return unquote(urlsplit(uri).path).removeprefix(f"{self._root}/")

    def _start_server(self) -> "LanguageServer":
        try:
            from runner.evaluation.gold.language_server import LanguageServer
        except ImportError as error:
            raise Unavailable(f"talking to a language server needs an extra: {INSTALL}") from error
        log.info("asking %s for the calls; its answers are cached", self._server.name)
        scratch = Path(self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self._root = scratch.resolve() / "corpus"
        self._write_corpus()
        server = self._server
        self._client = LanguageServer(
            server.command, self._root, scratch / "log", server.environment, self._timeout
        )
        self._stack.callback(self._client.close)
        self._client.initialise(server.settings, server.ready)
        return self._client

    def _write_corpus(self) -> None:
        for document in self._snapshot.corpus:
            # Ids from a user's file of documents may not be safe paths.
            if document.id.startswith("/") or ".." in PurePosixPath(document.id).parts:
                continue
            path = self._root / document.id
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(document.text, encoding="utf-8")
        self._root.mkdir(exist_ok=True)


def _name_column(name: str, line: str) -> int:
    """Returns the name's column in UTF-16 units. The server finds a method only at that column."""
    pattern = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    match = re.search(pattern + r"\s*[(<\[]", line) or re.search(pattern, line)
    if match is None:
        return 0
    return len(line[: match.start()].encode("utf-16-le")) // 2


def _first_line(lsp_range: Any) -> int:
    """Converts from the protocol's zero-based line numbers."""
    line: int = lsp_range["start"]["line"]
    return line + 1
