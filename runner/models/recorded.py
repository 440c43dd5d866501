"""Says again what a model once said, whatever it is told now."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from runner.contract import Completion, Message, Refused, ToolSchema
from runner.errors import InputError
from runner.io.digests import value_digest
from runner.io.duck import parquet_records
from runner.io.folders import existing_path
from runner.io.records import Record, read_json, record
from runner.models.wire import listed, messages_of


@dataclass
class _Playback:
    replies: Sequence[Message]
    played: int

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        if self.played >= len(self.replies):
            raise Refused(
                f"the recording has {len(self.replies)} replies for this item, and one more is needed"
            )
        return Completion(self.replies[self.played])


class ScriptedModel:
    """Replies by item. Those under None are for every item that has none of its own."""

    is_simulated = True

    def __init__(self, name: str, replies: Mapping[str | None, Sequence[Message]]) -> None:
        self.name = self.provider = name
        self._replies = replies
        self.digest = value_digest([[item, list(map(asdict, found))] for item, found in replies.items()])

    def at(self, item: str | None, played: int) -> _Playback:
        return _Playback(self._replies.get(item, self._replies.get(None, ())), played)

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        return self.at(None, sum(message.role == "assistant" for message in messages)).complete(
            messages, tools
        )


class Recorded(ScriptedModel):
    def __init__(self, path: str) -> None:
        replies: dict[str | None, list[Message]] = defaultdict(list)
        cells = set()
        for found in _records(path):
            cells.add(found.text("cell"))
            replies[found.text("item")] += (m for m in _messages(found) if m.role == "assistant")
        if len(cells) > 1:
            raise InputError(f"{path}: it holds the messages of {len(cells)} cells; keep those of one")
        if not any(replies.values()):
            raise InputError(f"{path}: no message has the role 'assistant'")
        super().__init__("recorded", replies)


def _records(given: str) -> Iterable[Record]:
    path = existing_path("model.path", given)
    if not path.is_dir():
        return read_json(path, "item", "role")
    if not (path / "messages.parquet").exists():
        raise InputError(f"model.path: {given} is a folder, and not a cell that held conversations")
    return (record(given, row) for row in parquet_records(path / "messages.parquet"))


def _messages(found: Record) -> list[Message]:
    """An item with its `messages` in either API's form, or one row of the `messages` view."""
    fields: dict[str, Any] = found.fields
    if "messages" in fields:
        return [message for entry in listed(fields["messages"]) for message in messages_of(entry)]
    if "role" not in fields:
        raise found.error("expected 'messages', or one message with its 'role'")
    return list(messages_of({"content": fields.get("text"), "tool_calls": fields.get("calls")} | fields))
