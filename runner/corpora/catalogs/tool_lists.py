"""The user's own tools: saved lists in any of their usual shapes, or a running MCP server's."""

import json
import logging
import os
import re
import shlex
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.corpora.catalogs.catalog import Catalog, CatalogTool, by_id
from runner.corpora.catalogs.source import CatalogSource
from runner.errors import InputError
from runner.io.folders import existing_path
from runner.io.masking import Masker
from runner.io.records import json_values
from runner.io.worker_process import WorkerProcess
from runner.io.yaml_file import read_yaml
from runner.models.wire import field_of, listed, schema_of, text_of
from runner.targets import OUTSIDE_TOOL

log = logging.getLogger(__name__)

_ENDINGS = (".json", ".jsonl", ".yaml", ".yml")
_DESCRIBING = {"function", "inputSchema", "input_schema", "parameters"}
_ENVELOPES = (
    "result",
    "servers",
    "mcpServers",
    "functions",
    "functionDeclarations",
    "function_declarations",
    "toolSpec",
)
_OF_A_SERVER = ("tools", "error", "command", "url")
_MAX_DEPTH = 8
_SECONDS = 120


@dataclass(frozen=True)
class Tools(CatalogSource):
    path: str | None = None
    server: str | Sequence[str] | None = None
    pass_env: Sequence[str] = ()

    def read(self) -> Catalog:
        if (self.path is None) == (self.server is None):
            raise InputError("corpus=tools needs either corpus.path or corpus.server")
        tools = (
            read_tools(existing_path("corpus.path", self.path)) if self.path is not None else self._served()
        )
        return Catalog(by_id(tools))

    def _served(self) -> list[CatalogTool]:
        """Through the bridge, so that a server that hangs or floods is handled as an arm's would be."""
        config = {"_target_": OUTSIDE_TOOL, "server": _server(self.server), "pass_env": list(self.pass_env)}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            process = WorkerProcess(Path(scratch, "log"), 0, threading.Event())
            try:
                response = process.call("list_tools", (config, Path(scratch, "tool")), _SECONDS)
            finally:
                process.kill()
        if response.outcome != "ok":
            raise InputError(
                f"corpus.server: {Masker(config)(response.value or 'it did not list its tools')}"
            )
        found = [
            CatalogTool(schema_of(tool), about=response.value.instructions)
            for tool in json.loads(response.value.schemas)
        ]
        if not found:
            raise InputError("corpus.server lists no tools")
        return found


def _server(given: Any) -> dict[str, Any]:
    if isinstance(given, str) and re.match(r"https?://", given):
        return {"url": given}
    try:
        words = shlex.split(given) if isinstance(given, str) else list(map(str, given))
    except (ValueError, TypeError) as error:
        raise InputError(f"corpus.server must be a command or a URL: {error}") from error
    # The server starts in a folder of its own.
    return {
        "command": [
            os.path.abspath(w) if os.path.exists(w) and (n or "/" in w) else w for n, w in enumerate(words)
        ]
    }


def read_tools(path: Path) -> list[CatalogTool]:
    """In a folder, each file is one server's list, and is named for it."""
    files = sorted(f for f in path.glob("[!.]*") if f.suffix.lower() in _ENDINGS) if path.is_dir() else [path]
    tools: list[CatalogTool] = []
    for file in files:
        is_yaml = file.suffix.lower() in (".yaml", ".yml")
        values = [read_yaml(file).value] if is_yaml else [value for _, value in json_values(file)]
        try:
            found = list(tools_in(values, file.stem if path.is_dir() else ""))
        except ValueError as error:
            raise InputError(f"{file}: {error}") from error
        if not found:
            raise InputError(f"{file}: no tools; expected an MCP tools/list reply or an OpenAI tools array")
        if any(text_of(field_of(values[-1], *trail, "nextCursor")) for trail in ((), ("result",))):
            log.warning("%s ends with a nextCursor, so it is only part of its server's list", file)
        tools += found
    if not tools:
        raise InputError(f"the corpus is empty: {path} has no JSON or YAML file")
    return tools


def tools_in(value: Any, server: str = "", about: str = "", depth: int = 0) -> Iterator[CatalogTool]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for number, entry in enumerate(value, 1):
            if depth and not isinstance(entry, dict):
                raise ValueError(f"entry {number} of a list is no tool: {entry!r:.60}")
            yield from tools_in(entry, server, about, depth + 1)
    elif not isinstance(value, dict) or "protocolVersion" in value:
        return
    elif isinstance(value.get("tools"), list | dict):
        named = (text_of(value.get(key)) for key in ("server_name", "server_label", "server", "name"))
        said = text_of(value.get("description") or value.get("instructions"))
        yield from tools_in(value["tools"], next(filter(None, named), server), said or about, depth + 1)
    elif value.keys() & _DESCRIBING or _is_bare_tool(value):
        yield _tool(value, server, about)
    elif value.keys() & {"command", "url"}:
        raise ValueError("it says how to start a server, and lists no tools; give that as corpus.server")
    elif value.keys() & {"error", "tools"}:
        log.warning("leaving out a server that lists no tools: %s", text_of(value.get("name")) or server)
    else:
        # An envelope, or servers by their names.
        for key, inner in value.items():
            yield from tools_in(inner, server if key in _ENVELOPES else key, about, depth + 1)


def _is_bare_tool(value: dict[str, Any]) -> bool:
    return bool(value.keys() & {"name", "type", "description"}) and not value.keys() & {
        *_ENVELOPES,
        *_OF_A_SERVER,
    }


def _tool(entry: dict[str, Any], server: str, about: str) -> CatalogTool:
    schema = schema_of(entry)
    if not schema.name.strip() or (schema.name == "function" and "name" not in entry):
        raise ValueError(f"a tool has no name: {json.dumps(entry)[:80]}")
    namespace = text_of(entry.get("server") or entry.get("namespace")) or server
    tags = [*map(text_of, listed(entry.get("tags"))), text_of(entry.get("title"))]
    return CatalogTool(schema, namespace, about, list(filter(None, tags)))
