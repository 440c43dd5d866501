"""The listener of the `tap` command: writes one ledger line of counts and hashes for each request."""

import json
import logging
import re
import threading
from collections.abc import Mapping
from pathlib import Path

from runner.errors import InputError
from runner.execution.proxy.request import ProxiedRequest
from runner.io.digests import value_digest
from runner.models.metering.ledger import COLUMNS, FAILED
from runner.models.metering.prompts import TokenCounter

log = logging.getLogger(__name__)

_LEDGER_LINE_START = b'{"item": '
_TURN_NUMBER = re.compile(rb'"turn": "(\d{1,9})"')


class Recorder:
    def __init__(self, path: Path, count: TokenCounter) -> None:
        self._path = path
        self._count = count
        self._lock = threading.Lock()
        self._turn_number = _prepare_ledger(path)
        self._turn_start_digest = ""
        self._retries = 0
        self.requests = 0

    def upstream_headers(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        return headers

    def before_request(self, request: ProxiedRequest) -> None:
        """Numbers the turn unless the client labelled it. A new user message at the end starts a turn."""
        last_roles = [message.role for message in request.messages[-2:]]
        ends_with_user = last_roles[-1:] == ["user"] and "tool" not in last_roles
        is_main = not request.is_embedding and request.purpose in (None, "main")
        with self._lock:
            if ends_with_user and is_main:
                digest = value_digest([message.text for message in request.messages])
                # A retry repeats the same messages, and stays in the same turn.
                if digest != self._turn_start_digest:
                    self._turn_number += 1
                    self._turn_start_digest = digest
            if not request.turn:
                request.turn = str(max(1, self._turn_number))

    def after_request(self, request: ProxiedRequest) -> None:
        with self._lock:
            if request.status == FAILED and not request.may_be_billed:
                self._retries += 1
                return
            self.requests += 1
            row = dict.fromkeys(COLUMNS) | request.ledger_row(self._count)
            row |= {"step": self.requests, "retries": self._retries}
            self._retries = 0
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
        usage = request.usage
        summary = f"{usage.prompt:,} in, {usage.output} out" if usage else "no usage"
        log.info("turn %s: %s", row["turn"], summary)


def _prepare_ledger(path: Path) -> int:
    """Prepares the file for appending, and returns its highest turn number.

    Rejects a file that is not a ledger, so that a mistyped path cannot corrupt it.
    """
    try:
        with path.open("a+b") as file:
            file.seek(0)
            lines = file.read().split(b"\n")
            if not all(line.startswith(_LEDGER_LINE_START) for line in lines if line.strip()):
                raise InputError(f"{path} is not a ledger that tap wrote; choose another file")
            # A crash can leave the last line without its newline, or incomplete.
            unterminated = lines[-1]
            if unterminated.rstrip().endswith(b"}"):
                file.write(b"\n")
            else:
                file.truncate(file.tell() - len(unterminated))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return max(map(int, _TURN_NUMBER.findall(b"".join(lines))), default=0)
