"""What `tap` does on its own: one line of counts and hashes for each request."""

import json
import logging
import re
import threading
from collections.abc import Mapping
from pathlib import Path

from runner.errors import InputError
from runner.execution.proxy.request import ProxiedRequest
from runner.io.digests import value_digest
from runner.models.metering.ledger import COLUMNS
from runner.models.metering.prompts import Count

log = logging.getLogger(__name__)

_START = b'{"item": '
_TURN = re.compile(rb'"turn": "(\d{1,9})"')


class Recorder:
    def __init__(self, path: Path, count: Count) -> None:
        self._path, self._count, self._lock = path, count, threading.Lock()
        self._turns, self._last_said = _turns_so_far(path), ""
        self.requests = self._retries = 0

    def headers(self, given: Mapping[str, str]) -> Mapping[str, str]:
        return given

    def before(self, exchange: ProxiedRequest) -> None:
        """Without a label, a turn starts with each request that ends in new words from the user."""
        roles = [message.role for message in exchange.messages[-2:]]
        is_said = roles[-1:] == ["user"] and "tool" not in roles and not exchange.is_embedding
        with self._lock:
            if is_said and exchange.purpose in (None, "main"):
                said = value_digest([message.text for message in exchange.messages])
                self._turns, self._last_said = self._turns + (said != self._last_said), said
            exchange.turn = exchange.turn or str(max(1, self._turns))

    def after(self, exchange: ProxiedRequest) -> None:
        with self._lock:
            if exchange.status == "failed":
                self._retries += 1
                return
            self.requests += 1
            row = (
                dict.fromkeys(COLUMNS)
                | exchange.row(self._count)
                | {"step": self.requests, "retries": self._retries}
            )
            self._retries = 0
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
        usage = exchange.usage
        log.info(
            "turn %s: %s", row["turn"], f"{usage.prompt:,} in, {usage.output} out" if usage else "no usage"
        )


def _turns_so_far(path: Path) -> int:
    """Readies the file to be added to. Only a ledger is, so that a slip cannot spoil another file."""
    try:
        with path.open("a+b") as file:
            file.seek(0)
            *lines, torn = file.read().split(b"\n")
            if not all(line.startswith(_START) for line in [*lines, torn] if line.strip()):
                raise InputError(f"{path} is not a ledger that tap wrote; name another file")
            if torn.rstrip().endswith(b"}"):
                file.write(b"\n")
            else:
                file.truncate(file.tell() - len(torn))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return max(map(int, _TURN.findall(b"".join([*lines, torn]))), default=0)
