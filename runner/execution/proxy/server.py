"""The proxy: it listens on loopback alone, and forwards to its one upstream whatever a request names."""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

import requests

from runner.errors import InputError, without_credentials
from runner.execution.proxy.request import ProxiedRequest, billed_api
from runner.models.metering.ledger import PURPOSES
from runner.models.refusals import refusal
from runner.models.responses import stream_events
from runner.models.wire import field_of

_LABELS = re.compile(
    r"(?:/turn/(?P<turn>[^/?]{1,200}))?(?:/purpose/(?P<purpose>\w+))?(?P<rest>/.*)", re.DOTALL
)
# These describe one hop, or a body that the tap may change.
_NOT_PASSED = {
    *("host", "connection", "keep-alive", "te", "trailer", "upgrade", "expect", "proxy-authorization"),
    *("content-length", "transfer-encoding", "accept-encoding", "x-ctxbench-turn", "x-ctxbench-purpose"),
}
_LAST_EVENT = re.compile(
    rb'^data: ?(\[DONE\]|.*"type": ?"(message_stop|response\.(completed|incomplete|failed))")', re.MULTILINE
)
_MAX_REQUEST_BYTES = 256 << 20
_SECONDS = (30, 900)


class Denied(Exception):
    """The request is answered with this message, and goes no further."""


class Listener(Protocol):
    def headers(self, given: Mapping[str, str]) -> Mapping[str, str]:
        """For the upstream. May raise `Denied`."""

    def before(self, exchange: ProxiedRequest) -> None:
        """May raise `Denied`. If it does not, `after` follows once."""

    def after(self, exchange: ProxiedRequest) -> None: ...


class _Server(ThreadingHTTPServer):
    # Closing waits for the requests under way, so that each gets its row.
    daemon_threads = False
    request_queue_size = 128
    upstream: str
    listener: Listener


@contextmanager
def tap(upstream: str, listener: Listener, port: int = 0) -> Iterator[str]:
    """Yields the address that stands for `upstream`."""
    if not re.fullmatch(r"https?://[^/?#\s]+[^?#\s]*", upstream):
        raise InputError(f"the upstream must be an http or https URL with no query, not {upstream!r}")
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: {error}") from error
    with server:
        server.upstream, server.listener = upstream.rstrip("/"), listener
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 30
    disable_nagle_algorithm = True

    def log_message(self, format: str, *arguments: Any) -> None:
        """A path or a query may hold a key."""

    def do_POST(self) -> None:
        self.close_connection = True
        with suppress(OSError):
            try:
                self._serve()
            except Denied as denial:
                self._fail(403, str(denial))

    do_GET = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_POST

    def _serve(self) -> None:
        raw, listener = self._body(), self.server.listener
        labels = _LABELS.fullmatch(self.path)
        if labels is None or ".." in unquote(urlsplit(labels["rest"]).path).split("/"):
            raise Denied("the tap forwards only to its own upstream; use it as a base URL")
        purpose = self.headers.get("x-ctxbench-purpose") or labels["purpose"]
        if purpose not in (None, *PURPOSES):
            raise Denied(f"a purpose is one of {', '.join(PURPOSES)}")
        headers = listener.headers(
            {n.lower(): v for n, v in self.headers.items() if n.lower() not in _NOT_PASSED}
        )
        turn = self.headers.get("x-ctxbench-turn") or unquote(labels["turn"] or "") or None
        exchange = ProxiedRequest(labels["rest"].partition("?")[0], raw, turn, purpose)
        if self.command != "POST" or not billed_api(exchange.path):
            ending = self._relay(labels["rest"], headers, exchange)
        else:
            listener.before(exchange)
            try:
                ending = self._relay(labels["rest"], headers, exchange)
            finally:
                listener.after(exchange)
        # Only now, so that a client that has its reply finds it in the ledger.
        self.wfile.write(ending)

    def _body(self) -> bytes:
        parts, is_chunked = list[bytes](), "chunked" in self.headers.get("transfer-encoding", "").lower()
        while True:
            try:
                length = (
                    self.rfile.readline(100).split(b";")[0] if is_chunked else self.headers["content-length"]
                )
                size = int(length or "0", 16 if is_chunked else 10)
            except ValueError as error:
                raise Denied("the request's length is no number") from error
            if not 0 <= size <= _MAX_REQUEST_BYTES - sum(map(len, parts)):
                raise Denied(f"the request is over {_MAX_REQUEST_BYTES >> 20} MB")
            parts.append(self.rfile.read(size))
            if not (is_chunked and self.rfile.readline(100) and size):
                return b"".join(parts)

    def _relay(self, path: str, headers: Mapping[str, str], exchange: ProxiedRequest) -> bytes:
        """Returns the end of the reply, unsent."""
        upstream = self.server.upstream
        # A client may add the version that the upstream's address already ends with.
        url = upstream + (
            path.removeprefix("/v1") if upstream.endswith("/v1") and path.startswith("/v1/") else path
        )
        try:
            reply = requests.request(
                self.command,
                url,
                data=exchange.forwarded,
                headers={**headers, "accept-encoding": "identity"},
                # Without it, a .netrc entry would replace the client's key.
                auth=lambda request: request,
                stream=True,
                allow_redirects=False,
                timeout=_SECONDS,
            )
        except requests.RequestException as error:
            exchange.status = "interrupted" if isinstance(error, requests.ReadTimeout) else "failed"
            self._fail(502, f"{without_credentials(upstream)} did not answer ({type(error).__name__})")
            return b""
        with reply:
            if reply.ok and "text/event-stream" in reply.headers.get("content-type", ""):
                return self._stream(reply, exchange)
            content = reply.content
            exchange.reply_hash.update(content)
            status = exchange.code = reply.status_code
            exchange.status = (
                "ok" if status < 300 else refusal(status, content.decode(errors="replace")) or "failed"
            )
            with suppress(ValueError, RecursionError):
                exchange.accumulator.add(json.loads(content))
            self._start(reply.status_code, reply.headers, {"content-length": str(len(content))})
            return content

    def _stream(self, reply: requests.Response, exchange: ProxiedRequest) -> bytes:
        self._start(reply.status_code, reply.headers, {"transfer-encoding": "chunked"})
        pending = held = b""
        while chunk := _next_chunk(reply):
            exchange.reply_hash.update(chunk)
            *lines, pending = (pending + chunk).split(b"\n")
            for line in lines:
                event = next(stream_events([line.decode(errors="replace")]), None)
                exchange.accumulator.add(event)
                if not (
                    exchange.hides_usage and field_of(event, "choices") == [] and field_of(event, "usage")
                ):
                    held += line + b"\n"
            # An SDK stops reading at the last event, so that one waits for the row too.
            if held and not _LAST_EVENT.search(held):
                self.wfile.write(_chunk(held))
                held = b""
        exchange.accumulator.add(next(stream_events([pending.decode(errors="replace")]), None))
        exchange.status = (
            "ok" if exchange.accumulator.stop or (exchange.accumulator.usage and held) else "interrupted"
        )
        return (_chunk(held + pending) if held + pending else b"") + _chunk(b"")

    def _start(self, status: int, given: Mapping[str, str], own: Mapping[str, str]) -> None:
        self.send_response_only(status)
        kept = {n: v for n, v in given.items() if n.lower() not in (*_NOT_PASSED, "content-encoding")}
        for name, value in (kept | {"connection": "close", **own}).items():
            self.send_header(name, value)
        self.end_headers()

    def _fail(self, status: int, message: str) -> None:
        content = json.dumps({"type": "error", "error": {"type": "tap_error", "message": message}}).encode()
        self._start(status, {}, {"content-type": "application/json", "content-length": str(len(content))})
        self.wfile.write(content)


def _next_chunk(reply: requests.Response) -> bytes:
    """Whatever has arrived, without waiting for a buffer to fill."""
    from urllib3.exceptions import HTTPError

    try:
        return bytes(reply.raw.read1(1 << 16, decode_content=True))
    except HTTPError as error:
        raise OSError("the upstream broke off") from error


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)
