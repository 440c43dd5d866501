"""Reads trajectories from a log of Claude Code, Codex or pi, or from messages in OpenAI's format."""

from pathlib import Path
from typing import Any

from runner.contract import Message
from runner.errors import InputError
from runner.io.log_file import log_records
from runner.models.usage import read_usage
from runner.models.wire import (
    SYNTHETIC_MODEL,
    as_list,
    content_text,
    get_nested,
    parse_messages,
    parse_request,
)
from runner.trajectories.builder import TrajectoryBuilder
from runner.trajectories.trajectory import LoggedRequest, Trajectory


def read_transcript(path: Path, name: str) -> list[Trajectory]:
    """Returns the main trajectory and one for each subagent, leaving out any in which no model replied."""
    reader = _TranscriptReader()
    for place, record in log_records(path, opens_lists=False):
        try:
            reader.add(record)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from error
    trajectories: list[Trajectory] = []
    for builder in reader.builders.values():
        if any(event.request for event in builder.events):
            number = len(trajectories) + 1
            trajectories.append(builder.build(name if number == 1 else f"{name}#{number}"))
    return trajectories


class _TranscriptReader:
    def __init__(self) -> None:
        self._main = TrajectoryBuilder()
        # One builder for each conversation in the log. A subagent's key is its id.
        self.builders: dict[object, TrajectoryBuilder] = {None: self._main}
        self._codex_model: str | None = None
        self._seen_messages: set[str] = set()
        self._record_count = 0
        # The number of events before each record, by its id and by its index. pi's compactions use either.
        self._events_before: dict[object, int] = {}
        # The number of events once each record has been read, by its id.
        self._events_after: dict[str, int] = {}
        # The messages of the latest request body, and the builder that they went to.
        self._last_body_messages: list[Message] = []
        self._last_body_builder = self._main

    def add(self, record: Any) -> None:
        if isinstance(record, list) and all(get_nested(entry, "role") for entry in record):
            self._add_request_body({"messages": record})
        elif isinstance(record, list):
            for entry in record:
                if isinstance(entry, dict):
                    self.add(entry)
        elif isinstance(record, dict):
            self._add_record(record)
            record_id = content_text(record.get("uuid") or record.get("id"))
            self._events_after[record_id] = len(self._builder_for(record).events)

    def _add_record(self, record: dict[str, Any]) -> None:
        self._events_before[self._record_count] = len(self._main.events)
        self._events_before[content_text(record.get("id"))] = len(self._main.events)
        self._record_count += 1
        kind = record.get("type")
        if isinstance(record.get("payload"), dict):
            self._add_codex_record(record, record["payload"])
        elif kind in ("user", "assistant", "message") and isinstance(record.get("message"), dict):
            self._add_message_record(record, record["message"])
        elif record.get("subtype") == "compact_boundary":
            self._builder_for(record).compact()
        elif kind == "compaction":
            self._add_pi_compaction(record)
        elif isinstance(record.get("messages"), list):
            self._add_request_body(record)
        else:
            for message in parse_messages(record):
                self._main.add(message)

    def _builder_for(self, record: dict[str, Any]) -> TrajectoryBuilder:
        agent_id = content_text(record.get("agentId")) if record.get("isSidechain") else None
        return self.builders.setdefault(agent_id, TrajectoryBuilder())

    def _add_message_record(self, record: dict[str, Any], body: dict[str, Any]) -> None:
        """Adds a message from a log of Claude Code or pi."""
        if uuid := content_text(record.get("uuid")):
            # A resumed conversation repeats records.
            key = f"{uuid} {body}"
            if key in self._seen_messages:
                return
            self._seen_messages.add(key)
        usage = read_usage(body.get("usage"))
        model = content_text(body.get("model")) or None
        request = LoggedRequest(model, content_text(record.get("timestamp")) or None, usage)
        builder = self._builder_for(record)
        for message in parse_messages(body):
            parent_id = content_text(record.get("parentUuid") or record.get("parentId"))
            if message.role == "user" and parent_id and parent_id in self._events_after:
                builder.rewind(self._events_after[parent_id])
            # A request that was cancelled before anything was billed leaves an empty reply.
            was_cancelled = usage is not None and not (usage.prompt or message.text or message.calls)
            if model == SYNTHETIC_MODEL or was_cancelled:
                continue
            # A reply without an id gets a unique one, so that it is never merged with another.
            reply_id = content_text(body.get("id") or record.get("requestId")) or object()
            builder.add(message, request, reply_id if message.role == "assistant" else None)

    def _add_pi_compaction(self, record: dict[str, Any]) -> None:
        first_kept = record.get("firstKeptEntryId", record.get("firstKeptEntryIndex"))
        kept = []
        if isinstance(first_kept, str | int) and first_kept in self._events_before:
            start = self._events_before[first_kept]
            kept = [event.message for event in self._main.events[start:]]
        self._main.compact(kept, content_text(record.get("summary")))

    def _add_codex_record(self, record: dict[str, Any], payload: dict[str, Any]) -> None:
        kind = record.get("type")
        builder = self._main
        if kind == "session_meta":
            instructions = payload.get("base_instructions") or payload.get("instructions")
            builder.add(Message("system", content_text(instructions)))
        elif kind == "turn_context":
            self._codex_model = content_text(payload.get("model")) or self._codex_model
        elif kind == "compacted":
            kept: list[Message] = []
            for entry in as_list(payload.get("replacement_history")):
                kept.extend(parse_messages(entry))
            summary = "" if kept else content_text(payload.get("message"))
            builder.compact(kept, summary)
        elif kind == "response_item":
            for message in parse_messages(payload):
                timestamp = content_text(record.get("timestamp")) or None
                builder.add(message, LoggedRequest(self._codex_model, timestamp))
        else:
            usage = read_usage(get_nested(payload, "info", "last_token_usage"))
            if usage and usage.prompt:
                builder.set_usage(builder.latest_reply_index, usage)
                builder.latest_reply_index = None

    def _add_request_body(self, body: dict[str, Any]) -> None:
        messages, tools = parse_request(body)
        previous = self._last_body_messages
        # Each request in a conversation repeats the previous one's messages, and adds to them.
        if previous and len(messages) > len(previous) and messages[: len(previous)] == previous:
            builder = self._last_body_builder
            new_messages = messages[len(previous) :]
        else:
            builder = TrajectoryBuilder(tools=tools)
            self.builders[object()] = builder
            new_messages = messages
        self._last_body_messages = messages
        self._last_body_builder = builder
        for message in new_messages:
            builder.add(message, LoggedRequest(content_text(body.get("model")) or None))
