"""Reads and decompresses the body of a request to the tap, up to a limit."""

import gzip
import io
import zlib
from email.message import Message as Headers

from backports import zstd

MAX_REQUEST_BYTES = 256 << 20


class BadBody(Exception):
    """The body cannot be read. The message is for the client."""


def read_body(file: io.BufferedIOBase, headers: Headers) -> bytes:
    if "chunked" not in headers.get("transfer-encoding", "").lower():
        return file.read(_parse_size(headers["content-length"], base=10, received=0))
    body = bytearray()
    while True:
        size = _parse_size(file.readline(100).split(b";")[0], base=16, received=len(body))
        body += file.read(size)
        line_ending = file.readline(100)
        if not line_ending or size == 0:
            return bytes(body)


def decompress(body: bytes, content_encoding: str) -> bytes:
    encoding = content_encoding.strip().lower()
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "zstd"):
        raise BadBody(f"the tap reads requests in gzip or zstd, not {content_encoding!r:.40}")
    source = io.BytesIO(body)
    decompressed = bytearray()
    try:
        with gzip.GzipFile(fileobj=source) if encoding == "gzip" else zstd.ZstdFile(source) as file:
            while block := file.read(1 << 20):
                decompressed += block
                if len(decompressed) > MAX_REQUEST_BYTES:
                    raise BadBody(f"the request is over {MAX_REQUEST_BYTES >> 20} MB when decompressed")
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise BadBody(f"the request is not valid {encoding}") from error
    return bytes(decompressed)


def _parse_size(text: str | bytes | None, base: int, received: int) -> int:
    """Parses the size of a body or of its next chunk, given the bytes received so far."""
    try:
        size = int(text or "0", base)
    except ValueError as error:
        raise BadBody("the request's length is no number") from error
    if not 0 <= size <= MAX_REQUEST_BYTES - received:
        raise BadBody(f"the request is over {MAX_REQUEST_BYTES >> 20} MB")
    return size
