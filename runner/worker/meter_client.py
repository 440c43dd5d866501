"""The model as an arm's process reaches it: by asking the launcher, which holds the cap and the ledger."""

import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from runner.contract import Message, Refused
from runner.worker.replies import plain_text


class MeterClient:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()

    def _ask(self, method: str, given: Any) -> Any:
        with self._lock:
            self._connection.send(("meter", (method, given), 0.0))
            is_done, value = self._connection.recv()
        if not is_done:
            raise Refused(value)
        return value

    def count(self, message: Message) -> Any:
        return self._ask("count", message)

    def embed(self, texts: Sequence[str]) -> Any:
        return self._ask("embed", list(map(plain_text, texts)))

    def extract(self, messages: Sequence[Message]) -> Any:
        return self._ask("extract", [Message(m.role, plain_text(m.text) or "") for m in messages])
