"""The memory and the history policy in an arm's process. What they return is held to the contract."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from runner.contract import (
    Asking,
    Corpus,
    Episode,
    Event,
    Hit,
    Kept,
    Message,
    Recall,
    Recollection,
    Search,
    Selection,
    ToolCall,
)
from runner.worker.meter_client import MeterClient
from runner.worker.replies import first_hits, plain_reply, plain_text

Timed = Callable[[Callable[[], Any]], Any]


def _text(value: object) -> str:
    return plain_text(value) or ""


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is no figure")
    return float(value)


def _expect(value: Any, kind: type, method: str) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{method}() must give a runner.contract.{kind.__name__}, not {type(value).__name__}")
    return value


@dataclass
class MemorySlot:
    memory: Any
    timed: Timed
    corpus: Callable[[], Corpus]

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.timed(lambda: self.memory.learn(episodes))

    def recall(self, query: str, hits: Sequence[Hit], k: int) -> Recall:
        found = _expect(
            self.timed(lambda: self.memory.recall(query, hits, self.corpus(), k)), Recall, "recall"
        )
        memories = [
            Recollection(
                _text(m.id),
                "skill" if m.channel == "skill" else "episode",
                round(_finite(m.similarity), 6),
                _text(m.text),
                list(map(_text, m.documents)),
                list(map(_text, m.episodes)),
            )
            for m in found.memories
        ]
        return Recall(plain_reply(first_hits(k, found.hits)).hits, memories)


@dataclass
class HistorySlot:
    build: Callable[[], Any]
    timed: Timed
    meter: MeterClient
    index: Callable[[Corpus], Search]

    def __post_init__(self) -> None:
        self._policies: dict[str, Any] = {}
        self.count, self.embed, self.extract = self.meter.count, self.meter.embed, self.meter.extract

    def select(self, key: str, events: Sequence[Event | None], asking: Asking) -> Selection:
        """None among the events starts a conversation, which follows any before it."""

        def chosen() -> Any:
            for event in events:
                if event is None:
                    self._begin(key)
                else:
                    self._policies[key].add(event)
            return self._policies[key].select(asking)

        found = _expect(self.timed(chosen), Selection, "select")
        kept = [Kept(_text(k.id), k.message and _plain(k.message), plain_text(k.via)) for k in found.kept]
        return Selection(kept, _text(found.notes), {_text(n): _finite(v) for n, v in found.facts.items()})

    def _begin(self, key: str) -> None:
        if hasattr(self._policies.get(key), "fresh"):
            self._policies[key].fresh()
        else:
            self._policies[key] = self.build()
            self._policies[key].start(self)

    def read(self, key: str, handle: str) -> str:
        return _text(self.timed(lambda: self._policies[key].read(handle)))

    def end(self, key: str) -> None:
        self._policies.pop(key, None)


def _plain(message: Message) -> Message:
    calls = [ToolCall(_text(c.id), _text(c.name), _text(c.arguments)) for c in message.calls]
    return Message(message.role, _text(message.text), calls, message.call_id)
