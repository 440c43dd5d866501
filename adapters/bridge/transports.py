"""The SDK's sessions, over pipes or HTTP that we bound.

Its own stdio transport would hand the server our environment, and read a flood without limit.
"""

import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import anyio.to_thread
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from .processes import TAIL_BYTES, end_tree, last_words

# So much of a server's standard error goes on to the cell's log.
_LOGGED_BYTES = 1 << 20


class Line:
    """The way to a server: its process, if it is ours, and what has gone wrong on the way."""

    def __init__(self, most: int) -> None:
        self.child: subprocess.Popen[bytes] | None = None
        self.noise, self.is_flooded = 0, False
        self._most, self._errors, self._unread = most, b"", 0

    def launch(
        self, argv: Sequence[str], folder: Path, environment: Mapping[str, str], is_stdio: bool
    ) -> None:
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(
            argv,
            cwd=folder,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe if is_stdio else subprocess.STDOUT,
        )
        log = self.child.stderr if is_stdio else self.child.stdout
        self._logger = threading.Thread(target=self._keep_log, args=(log,), daemon=True)
        self._logger.start()

    def _keep_log(self, stream: Any) -> None:
        logged = 0
        with stream:
            while chunk := stream.read1(1 << 16):
                self._errors = (self._errors + chunk)[-TAIL_BYTES:]
                if (logged := logged + len(chunk)) <= _LOGGED_BYTES:
                    sys.stderr.write(chunk.decode(errors="replace"))

    def trouble(self, otherwise: str) -> str:
        """Why the server cannot go on."""
        if self.is_flooded:
            return f"the server flooded its output, with over {self._most:,} bytes at once (max_reply_bytes)"
        if self.child is not None:
            with suppress(subprocess.TimeoutExpired):
                otherwise = f"the server exited with code {self.child.wait(0.2)}"
                self._logger.join(0.2)
        return otherwise + last_words(self._errors)

    def close(self) -> None:
        if self.child is not None:
            if self.child.returncode is None:
                end_tree(self.child.pid)
            self.child.wait()
            with suppress(OSError):
                assert self.child.stdin
                self.child.stdin.close()

    def _count(self, size: int) -> None:
        self._unread += size
        self.is_flooded |= self._unread > self._most

    def _next_message(self) -> SessionMessage | None:
        """Lines that are not the protocol are counted and passed over."""
        assert self.child and self.child.stdout
        self._unread = 0
        while line := self.child.stdout.readline(self._most + 1):
            self._count(len(line))
            if self.is_flooded:
                break
            try:
                return SessionMessage(
                    jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                )
            except ValueError:
                self.noise += bool(line.strip())
        self.child.stdout.close()
        return None

    def _send(self, message: SessionMessage) -> None:
        assert self.child and self.child.stdin
        self.child.stdin.write(
            message.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
        )
        self.child.stdin.flush()

    @asynccontextmanager
    async def stdio(self) -> AsyncIterator[Any]:
        arrived, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        outgoing, leaving = anyio.create_memory_object_stream[SessionMessage](0)

        async def read() -> None:
            with arrived, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                while message := await anyio.to_thread.run_sync(self._next_message, abandon_on_cancel=True):
                    await arrived.send(message)

        async def write() -> None:
            with arrived, leaving, suppress(OSError, ValueError):
                async for message in leaving:
                    await anyio.to_thread.run_sync(self._send, message, abandon_on_cancel=True)

        async with incoming, outgoing, anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()

    @asynccontextmanager
    async def http(self, url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
        line = self

        class Bounded(httpx2.AsyncByteStream):
            def __init__(self, stream: Any) -> None:
                self._stream = stream

            async def __aiter__(self) -> AsyncIterator[bytes]:
                line._unread = 0
                async for chunk in self._stream:
                    line._count(len(chunk))
                    if line.is_flooded:
                        raise httpx2.ReadError("flooded")
                    yield chunk

            async def aclose(self) -> None:
                await self._stream.aclose()

        async def bound(response: httpx2.Response) -> None:
            response.stream = Bounded(response.stream)

        client = httpx2.AsyncClient(
            # Compression would let a small reply grow past the limit.
            headers={"Accept-Encoding": "identity", **headers},
            timeout=None,
            event_hooks={"response": [bound]},
            trust_env=urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"),
        )
        async with (
            client,
            streamable_http_client(url, http_client=client, max_sse_event_size=None) as streams,
        ):
            yield streams
