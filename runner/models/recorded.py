"""Replays recorded responses, ignoring the prompt."""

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
from runner.models.wire import as_list, parse_messages


@dataclass
class _Playback:
    replies: Sequence[Message]
    position: int

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        if self.position >= len(self.replies):
            raise Refused(
                f"the recording has {len(self.replies)} replies for this item, and one more is needed"
            )
        return Completion(self.replies[self.position])


class ScriptedModel:
    """Returns fixed replies for each item. Those under the key None serve any item without its own."""

    is_simulated = True

    def __init__(self, name: str, replies: Mapping[str | None, Sequence[Message]]) -> None:
        self.name = self.provider = name
        self._replies = replies
        self.digest = value_digest(
            [[item, list(map(asdict, item_replies))] for item, item_replies in replies.items()]
        )

    def playback(self, item: str | None, position: int) -> _Playback:
        """A model that returns the item's reply at this position."""
        default_replies = self._replies.get(None, ())
        return _Playback(self._replies.get(item, default_replies), position)

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        reply_count = sum(message.role == "assistant" for message in messages)
        return self.playback(None, reply_count).complete(messages, tools)


class Recorded(ScriptedModel):
    def __init__(self, path: str) -> None:
        replies: dict[str | None, list[Message]] = defaultdict(list)
        cells = set()
        for entry in _read_records(path):
            cells.add(entry.text("cell"))
            item = entry.text("item")
            replies[item] += [message for message in _parse_record(entry) if message.role == "assistant"]
        if len(cells) > 1:
            raise InputError(f"{path}: contains messages from {len(cells)} cells; filter it to one cell")
        if not any(replies.values()):
            raise InputError(f"{path}: no message has the role 'assistant', so there is nothing to replay")
        super().__init__("recorded", replies)


def _read_records(path_setting: str) -> Iterable[Record]:
    path = existing_path("model.path", path_setting)
    if not path.is_dir():
        return read_json(path, "item", "role")
    if not (path / "messages.parquet").exists():
        raise InputError(
            f"model.path: the folder {path_setting} has no messages.parquet;"
            " give a JSON file, or the folder of a cell that stored conversations"
        )
    return (record(path_setting, row) for row in parquet_records(path / "messages.parquet"))


def _parse_record(entry: Record) -> list[Message]:
    """A record is an item with its `messages` in either API's format, or one row of the `messages` view."""
    fields: dict[str, Any] = entry.fields
    if "messages" in fields:
        return [message for raw in as_list(fields["messages"]) for message in parse_messages(raw)]
    if "role" not in fields:
        raise entry.error("expected 'messages', or one message with its 'role'")
    return list(parse_messages({"content": fields.get("text"), "tool_calls": fields.get("calls")} | fields))
