"""One MCP server, asked from plain code through the official SDK."""

import json
import socket
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import ToolListChangedNotification

from runner.contract import Broken

from .templates import fill
from .transports import Line
from .workspace import ToolWorkspace, as_text

T = TypeVar("T")

_MAX_PAGES = 200
_START_SECONDS = 60


class Session:
    def __init__(self, declared: Mapping[str, Any], workspace: ToolWorkspace, most: int) -> None:
        self._server, self._workspace = fill(dict(declared), workspace.values), workspace
        self._seconds = self._server.get("timeout", _START_SECONDS)
        self.line, self._stack = Line(most), ExitStack()
        # Every tool that it has listed at any time, as a model would be shown it.
        self.tools: dict[str, dict[str, Any]] = {}
        self.has_changed = self._is_outdated = False

    def open(self) -> None:
        server, workspace = self._server, self._workspace
        if "command" in server:
            argv = list(map(as_text, server["command"]))
            self.line.launch(argv, workspace.root, workspace.environment, "url" not in server)
            if "url" in server:
                self._wait_for_port()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self._portal.call, self._portal.stop, True)
        connected: Future[Client] = Future()
        self._serving = self._portal.start_task_soon(self._serve, connected)
        self._client = self._result(connected, self._seconds, "the handshake (server.timeout)")
        self.instructions = self._client.instructions or ""
        self._listed = self._list_tools()

    def call(self, name: str, arguments: dict[str, Any], seconds: float | None) -> tuple[str, str, bool]:
        """The reply's text, its structured content as JSON, and whether it is an error."""
        try:
            result = self._ask(lambda: self._client.call_tool(name, arguments), seconds, name)
        except MCPError as error:
            return str(error), "", True
        parts = (getattr(getattr(block, "resource", block), "text", None) for block in result.content)
        data = result.structured_content
        structured = "" if data is None else json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        return "\n".join(part for part in parts if part is not None), structured, bool(result.is_error)

    def review_tools(self, always: bool = False) -> None:
        if always or self._is_outdated:
            self._is_outdated = False
            self.has_changed |= self._list_tools() != self._listed

    def caveats(self, called: set[str]) -> Iterator[str]:
        if self.line.noise:
            yield f"the server printed {self.line.noise:,} lines of noise on standard output"
        if self.has_changed:
            yield "the server changed its list of tools; all that it ever listed are charged"
        if unlisted := called - self.tools.keys():
            yield f"it calls tools that the server does not list: {', '.join(sorted(unlisted))}"

    def close(self) -> None:
        self.line.close()
        with suppress(Exception):
            self._stack.close()

    async def _serve(self, connected: "Future[Client]") -> None:
        async def notice(message: object) -> None:
            self._is_outdated |= isinstance(message, ToolListChangedNotification)

        server = self._server
        transport = (
            self.line.http(server["url"], server.get("headers", {})) if "url" in server else self.line.stdio()
        )
        mode = server.get("handshake", "auto")
        async with Client(
            transport, mode=mode, message_handler=notice, cache=None, validate_tool_results=False
        ) as client:
            connected.set_result(client)
            await anyio.sleep_forever()

    def _list_tools(self) -> dict[str, dict[str, Any]]:
        tools, cursor = {}, None
        for _ in range(_MAX_PAGES):
            page = self._ask(lambda: self._client.list_tools(cursor=cursor), self._seconds, "tools/list")
            for tool in page.tools:
                tools[tool.name] = {
                    "name": tool.name,
                    "description": tool.description or "",
                    "inputSchema": tool.input_schema,
                }
            if not (cursor := page.next_cursor):
                self.tools |= tools
                return tools
        raise Broken("error", f"the server's list of tools did not end after {_MAX_PAGES} pages")

    def _ask(self, request: Callable[[], Awaitable[T]], seconds: float | None, what: str) -> T:
        return self._result(self._portal.start_task_soon(request), seconds, what)

    def _result(self, answer: "Future[T]", seconds: float | None, what: str) -> T:
        pending: list[Future[Any]] = [answer, self._serving]
        if not wait(pending, seconds, FIRST_COMPLETED).done:
            raise Broken("timeout", self.line.trouble(f"the server did not answer {what} in {seconds:g} s"))
        try:
            return (answer if answer.done() else self._serving).result()  # type: ignore[return-value]
        except Exception as error:
            if (
                isinstance(error, MCPError)
                and answer.done()
                and not isinstance(error, ConnectionClosedError | SessionNotFoundError)
                and not self.line.is_flooded
            ):
                raise
            raise Broken(
                "error", self.line.trouble(f"the connection failed in {what}: {_innermost(error)}")
            ) from error

    def _wait_for_port(self) -> None:
        url, deadline = urlsplit(self._server["url"]), time.monotonic() + self._seconds
        while self.line.child and self.line.child.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((url.hostname, url.port or 80), 1):
                return
            time.sleep(0.02)
        raise Broken(
            "timeout", self.line.trouble(f"the server opened no port in {self._seconds:g} s (server.timeout)")
        )


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
