"""The proxy server. It listens only on loopback, and forwards only to its one configured upstream."""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

import requests

from runner.errors import InputError, without_credentials
from runner.execution.proxy.request import ProxiedRequest, billed_api
from runner.execution.proxy.request_body import BadBody, decompress, read_body
from runner.models.metering.ledger import PURPOSES
from runner.models.responses import stream_events
from runner.models.wire import get_nested

# A client may label its requests by adding /turn/NAME and /purpose/NAME to the base URL.
_LABELLED_PATH = re.compile(
    r"(?:/turn/(?P<turn>[^/?]{1,200}))?(?:/purpose/(?P<purpose>\w+))?(?P<rest>/.*)", re.DOTALL
)
# These headers apply to one hop only, or describe a body that the tap may change.
_DROPPED_HEADERS = {
    *("host", "connection", "keep-alive", "te", "trailer", "upgrade", "expect", "proxy-authorization"),
    *("content-length", "transfer-encoding", "accept-encoding", "x-ctxbench-turn", "x-ctxbench-purpose"),
}
_LAST_EVENT = re.compile(
    rb'^data: ?(\[DONE\]|.*"type": ?"(message_stop|response\.(completed|incomplete|failed))")', re.MULTILINE
)
_CONNECT_TIMEOUT_SECONDS = 30
_READ_TIMEOUT_SECONDS = 900


class Denied(Exception):
    """Rejects a request: the client gets this message, and nothing is forwarded."""


class Listener(Protocol):
    def upstream_headers(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        """Returns the headers to send upstream, given the client's. May raise `Denied`."""

    def before_request(self, request: ProxiedRequest) -> None:
        """May raise `Denied`. If it does not, `after_request` is called exactly once."""

    def after_request(self, request: ProxiedRequest) -> None: ...


class _Server(ThreadingHTTPServer):
    # Closing waits for the requests in flight, so that each gets its ledger row.
    daemon_threads = False
    request_queue_size = 128
    upstream: str
    listener: Listener


@contextmanager
def tap(upstream: str, listener: Listener, port: int = 0) -> Iterator[str]:
    """Runs the proxy, and yields the URL that clients should use in place of `upstream`."""
    if not re.fullmatch(r"https?://[^/?#\s]+[^?#\s]*", upstream):
        raise InputError(f"the upstream must be an http or https URL with no query, not {upstream!r}")
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: {error}") from error
    with server:
        server.upstream = upstream.rstrip("/")
        server.listener = listener
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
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
        """Logs nothing, since a path or a query string may contain an API key."""

    def do_POST(self) -> None:
        self.close_connection = True
        with suppress(OSError):
            try:
                self._serve()
            except (Denied, BadBody) as denial:
                self._send_error(403, str(denial))

    do_GET = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_POST

    def _serve(self) -> None:
        raw_body = read_body(self.rfile, self.headers)
        listener = self.server.listener
        labels = _LABELLED_PATH.fullmatch(self.path)
        if labels is None or ".." in unquote(urlsplit(labels["rest"]).path).split("/"):
            raise Denied("the tap forwards only to its own upstream; use it as a base URL")
        purpose = self.headers.get("x-ctxbench-purpose") or labels["purpose"]
        if purpose not in (None, *PURPOSES):
            raise Denied(f"a purpose is one of {', '.join(PURPOSES)}")
        client_headers = {
            name.lower(): value
            for name, value in self.headers.items()
            if name.lower() not in _DROPPED_HEADERS
        }
        headers = dict(listener.upstream_headers(client_headers))
        turn = self.headers.get("x-ctxbench-turn") or unquote(labels["turn"] or "") or None
        path_and_query = labels["rest"]
        path = path_and_query.partition("?")[0]
        is_billed = self.command == "POST" and billed_api(path)
        if is_billed:
            # It is forwarded uncompressed, which every server takes.
            raw_body = decompress(raw_body, headers.pop("content-encoding", ""))
        request = ProxiedRequest(path, raw_body, turn, purpose)
        if not is_billed:
            final_bytes = self._forward(path_and_query, headers, request)
        else:
            listener.before_request(request)
            try:
                final_bytes = self._forward(path_and_query, headers, request)
            finally:
                listener.after_request(request)
        # Sent last, so that the ledger row exists by the time the client has its whole reply.
        self.wfile.write(final_bytes)

    def _forward(self, path: str, headers: Mapping[str, str], request: ProxiedRequest) -> bytes:
        """Forwards the request and relays the reply, except for its final bytes, which it returns."""
        upstream = self.server.upstream
        # A client may repeat the version that the upstream's URL already ends with.
        if upstream.endswith("/v1") and path.startswith("/v1/"):
            path = path.removeprefix("/v1")
        try:
            reply = requests.request(
                self.command,
                upstream + path,
                data=request.forwarded_body,
                headers={**headers, "accept-encoding": "identity"},
                # Without this no-op, a .netrc entry would replace the client's key.
                auth=lambda prepared: prepared,
                stream=True,
                allow_redirects=False,
                timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS),
            )
        except requests.RequestException as error:
            request.fail(None)
            if isinstance(error, requests.ReadTimeout):
                request.status = "interrupted"
            self._send_error(502, f"{without_credentials(upstream)} did not answer ({type(error).__name__})")
            return b""
        with reply:
            request.http_status = reply.status_code
            chunks = _arriving_chunks(reply, request)
            is_success = reply.status_code < 300
            is_stream = is_success and "text/event-stream" in reply.headers.get("content-type", "")
            if is_success and not is_stream and request.body.get("stream") is True:
                # ChatGPT's server sends no Content-Type, and other servers ignore `stream`.
                opening = next((chunk for chunk in chunks if chunk.strip()), b"")
                is_stream = not opening.lstrip().startswith(b"{")
                chunks = chain([opening], chunks)
            if is_stream:
                return self._relay_stream(reply, chunks, request)
            return self._relay_body(reply, b"".join(chunks), request)

    def _relay_body(self, reply: requests.Response, content: bytes, request: ProxiedRequest) -> bytes:
        if request.is_outage:
            self._send_error(502, "the upstream's connection broke during the reply")
            return b""
        with suppress(ValueError, RecursionError):
            request.response.add(json.loads(content))
        if reply.status_code < 300:
            request.end(is_complete=True)
        else:
            request.fail(reply.status_code, content.decode(errors="replace"))
        self._send_headers(reply.status_code, reply.headers, {"content-length": str(len(content))})
        return content

    def _relay_stream(
        self, reply: requests.Response, chunks: Iterator[bytes], request: ProxiedRequest
    ) -> bytes:
        self._send_headers(reply.status_code, reply.headers, {"transfer-encoding": "chunked"})
        response = request.response
        partial_line = b""
        unsent = b""
        for chunk in chunks:
            *lines, partial_line = (partial_line + chunk).split(b"\n")
            for line in lines:
                event = _parse_event(line)
                response.add(event)
                if not (request.hides_usage and _is_usage_only(event)):
                    unsent += line + b"\n"
            # An SDK stops reading at the last event, so that event is held back until the row is written.
            if unsent and not (response.error or _LAST_EVENT.search(unsent)):
                self.wfile.write(_encode_chunk(unsent))
                unsent = b""
        response.add(_parse_event(partial_line))
        # Without the empty chunk, the client too sees a broken connection.
        end_of_body = b"" if request.is_outage else _encode_chunk(b"")
        saw_last_event = bool(unsent)
        request.is_outage = not (response.stop or saw_last_event)
        request.end(is_complete=bool(response.stop or (response.usage and saw_last_event)))
        unsent += partial_line
        return _encode_chunk(unsent) + end_of_body if unsent else end_of_body

    def _send_headers(
        self, status: int, upstream_headers: Mapping[str, str], own_headers: Mapping[str, str]
    ) -> None:
        self.send_response_only(status)
        dropped = {*_DROPPED_HEADERS, "content-encoding"}
        headers = {name: value for name, value in upstream_headers.items() if name.lower() not in dropped}
        headers |= {"connection": "close", **own_headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_error(self, status: int, message: str) -> None:
        content = json.dumps({"type": "error", "error": {"type": "tap_error", "message": message}}).encode()
        self._send_headers(
            status, {}, {"content-type": "application/json", "content-length": str(len(content))}
        )
        self.wfile.write(content)


def _parse_event(line: bytes) -> Any:
    return next(stream_events([line.decode(errors="replace")]), None)


def _is_usage_only(event: Any) -> bool:
    return get_nested(event, "choices") == [] and bool(get_nested(event, "usage"))


def _arriving_chunks(reply: requests.Response, request: ProxiedRequest) -> Iterator[bytes]:
    """Yields the body as it arrives, without waiting for a buffer to fill, until it ends or breaks."""
    from urllib3.exceptions import HTTPError

    try:
        while chunk := reply.raw.read1(1 << 16, decode_content=True):
            request.reply_hash.update(chunk)
            yield chunk
    except HTTPError:
        request.is_outage = True


def _encode_chunk(data: bytes) -> bytes:
    """Frames data for HTTP's chunked transfer encoding. An empty chunk ends the body."""
    return b"%x\r\n%s\r\n" % (len(data), data)
