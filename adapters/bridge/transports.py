"""Stdio and HTTP transports for the MCP SDK, with a limit on the size of each reply.

The SDK's own stdio transport would pass our environment to the server, and read output without limit.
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

from .processes import STDERR_TAIL_BYTES, describe_stderr, kill_process_tree

# At most this much of a server's standard error is copied to the cell's log.
_MAX_LOGGED_BYTES = 1 << 20


class ServerConnection:
    """Owns the server's process, if we launched it, and records what went wrong on the connection."""

    def __init__(self, max_bytes: int) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.noise_lines = 0
        self.has_overflowed = False
        self._max_bytes = max_bytes
        self._stderr_tail = b""
        self._reply_bytes = 0

    def launch(
        self, argv: Sequence[str], folder: Path, environment: Mapping[str, str], is_stdio: bool
    ) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            argv,
            cwd=folder,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe if is_stdio else subprocess.STDOUT,
        )
        log = self.process.stderr if is_stdio else self.process.stdout
        self._log_thread = threading.Thread(target=self._copy_log, args=(log,), daemon=True)
        self._log_thread.start()

    def _copy_log(self, stream: Any) -> None:
        total_bytes = 0
        with stream:
            while chunk := stream.read1(1 << 16):
                self._stderr_tail = (self._stderr_tail + chunk)[-STDERR_TAIL_BYTES:]
                total_bytes += len(chunk)
                if total_bytes <= _MAX_LOGGED_BYTES:
                    sys.stderr.write(chunk.decode(errors="replace"))

    def describe_failure(self, default_reason: str) -> str:
        """Explains why the server is unusable. An overflow or an exit takes priority over the default."""
        if self.has_overflowed:
            limit = self._max_bytes
            return f"the server flooded its output, with over {limit:,} bytes at once (max_reply_bytes)"
        reason = default_reason
        if self.process is not None:
            with suppress(subprocess.TimeoutExpired):
                reason = f"the server exited with code {self.process.wait(0.2)}"
                self._log_thread.join(0.2)
        return reason + describe_stderr(self._stderr_tail)

    def close(self) -> None:
        if self.process is not None:
            if self.process.returncode is None:
                kill_process_tree(self.process.pid)
            self.process.wait()
            with suppress(OSError):
                assert self.process.stdin
                self.process.stdin.close()

    def _count_bytes(self, size: int) -> None:
        self._reply_bytes += size
        if self._reply_bytes > self._max_bytes:
            self.has_overflowed = True

    def _read_message(self) -> SessionMessage | None:
        """Returns the next JSON-RPC message. Any other lines are counted as noise and skipped."""
        assert self.process and self.process.stdout
        self._reply_bytes = 0
        while line := self.process.stdout.readline(self._max_bytes + 1):
            self._count_bytes(len(line))
            if self.has_overflowed:
                break
            try:
                return SessionMessage(
                    jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                )
            except ValueError:
                if line.strip():
                    self.noise_lines += 1
        self.process.stdout.close()
        return None

    def _write_message(self, message: SessionMessage) -> None:
        assert self.process and self.process.stdin
        self.process.stdin.write(
            message.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
        )
        self.process.stdin.flush()

    @asynccontextmanager
    async def stdio(self) -> AsyncIterator[Any]:
        incoming_sender, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        outgoing, outgoing_receiver = anyio.create_memory_object_stream[SessionMessage](0)

        async def read() -> None:
            with incoming_sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                while message := await anyio.to_thread.run_sync(self._read_message, abandon_on_cancel=True):
                    await incoming_sender.send(message)

        async def write() -> None:
            with incoming_sender, outgoing_receiver, suppress(OSError, ValueError):
                async for message in outgoing_receiver:
                    await anyio.to_thread.run_sync(self._write_message, message, abandon_on_cancel=True)

        async with incoming, outgoing, anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()

    @asynccontextmanager
    async def http(self, url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
        connection = self

        class LimitedStream(httpx2.AsyncByteStream):
            def __init__(self, stream: Any) -> None:
                self._stream = stream

            async def __aiter__(self) -> AsyncIterator[bytes]:
                connection._reply_bytes = 0
                async for chunk in self._stream:
                    connection._count_bytes(len(chunk))
                    if connection.has_overflowed:
                        raise httpx2.ReadError("flooded")
                    yield chunk

            async def aclose(self) -> None:
                await self._stream.aclose()

        async def limit_response(response: httpx2.Response) -> None:
            response.stream = LimitedStream(response.stream)

        client = httpx2.AsyncClient(
            # Compression would let a small reply grow past the limit.
            headers={"Accept-Encoding": "identity", **headers},
            timeout=None,
            event_hooks={"response": [limit_response]},
            trust_env=urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"),
        )
        async with (
            client,
            streamable_http_client(url, http_client=client, max_sse_event_size=None) as streams,
        ):
            yield streams
