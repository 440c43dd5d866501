"""Forwards an arm's model requests to the launcher, which owns the cap and the ledger."""

import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from runner.contract import Message, Refused
from runner.worker.replies import plain_text


class MeterClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def _call_launcher(self, method: str, argument: Any) -> Any:
        with self._lock:
            self._connection.send(("meter", (method, argument), 0.0))
            succeeded, value = self._connection.recv()
        if not succeeded:
            raise Refused(value)
        return value

    def count(self, message: Message) -> Any:
        return self._call_launcher("count", message)

    def embed(self, texts: Sequence[str]) -> Any:
        return self._call_launcher("embed", list(map(plain_text, texts)))

    def extract(self, messages: Sequence[Message]) -> Any:
        plain_messages = [Message(message.role, plain_text(message.text) or "") for message in messages]
        return self._call_launcher("extract", plain_messages)
