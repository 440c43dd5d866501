"""The conversations in an agent's log: Claude Code's, Codex's, pi's, or messages in OpenAI's form."""

from pathlib import Path
from typing import Any

from runner.contract import Message
from runner.errors import InputError
from runner.io.log_file import log_records
from runner.models.usage import read_usage
from runner.models.wire import SYNTHETIC, field_of, listed, messages_of, request_of, text_of
from runner.trajectories.builder import TrajectoryBuilder
from runner.trajectories.trajectory import LoggedRequest, Trajectory


def read_transcript(path: Path, name: str) -> list[Trajectory]:
    """The main conversation, and one for each subagent. None where no model ever replied."""
    reader = _Reader()
    for place, record in log_records(path, opens_lists=False):
        try:
            reader.add(record)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from error
    threads = [thread for thread in reader.threads.values() if any(said.request for said in thread.events)]
    return [thread.trajectory(name + f"#{n}" * (n > 1)) for n, thread in enumerate(threads, 1)]


class _Reader:
    def __init__(self) -> None:
        self.threads: dict[object, TrajectoryBuilder] = {None: TrajectoryBuilder()}
        self._main = self.threads[None]
        self._model: str | None = None
        self._seen: set[str] = set()
        # How many events there were before each of pi's entries, by its id and by its index.
        self._entries: dict[object, int] = {}
        self._number = 0
        # How many there were after each record, by its id; and the latest request's body, with its thread.
        self._ends: dict[str, int] = {}
        self._asked: tuple[list[Message], TrajectoryBuilder] = [], self._main

    def add(self, record: Any) -> None:
        if isinstance(record, list) and all(field_of(entry, "role") for entry in record):
            self._body({"messages": record})
        elif isinstance(record, list):
            for entry in (entry for entry in record if isinstance(entry, dict)):
                self.add(entry)
        elif isinstance(record, dict):
            self._record(record)
            self._ends[text_of(record.get("uuid") or record.get("id"))] = len(self._thread(record).events)

    def _record(self, record: dict[str, Any]) -> None:
        kind, known = record.get("type"), text_of(record.get("uuid"))
        self._entries |= dict.fromkeys((self._number, text_of(record.get("id"))), len(self._main.events))
        self._number += 1
        if isinstance(record.get("payload"), dict):
            self._codex(record, record["payload"])
        elif kind in ("user", "assistant", "message") and isinstance(record.get("message"), dict):
            # A resumed conversation repeats records.
            if not known or (known := f"{known} {record['message']}") not in self._seen:
                self._seen.add(known)
                self._logged(record, record["message"])
        elif record.get("subtype") == "compact_boundary":
            self._thread(record).compact()
        elif kind == "compaction":
            first = record.get("firstKeptEntryId", record.get("firstKeptEntryIndex"))
            start = self._entries.get(first) if isinstance(first, str | int) else None
            kept = [] if start is None else [said.message for said in self._main.events[start:]]
            self._main.compact(kept, text_of(record.get("summary")))
        elif isinstance(record.get("messages"), list):
            self._body(record)
        else:
            for message in messages_of(record):
                self._main.add(message)

    def _thread(self, record: dict[str, Any]) -> TrajectoryBuilder:
        agent = text_of(record.get("agentId")) if record.get("isSidechain") else None
        return self.threads.setdefault(agent, TrajectoryBuilder())

    def _logged(self, record: dict[str, Any], message: dict[str, Any]) -> None:
        usage, model = read_usage(message.get("usage")), text_of(message.get("model")) or None
        request = LoggedRequest(model, text_of(record.get("timestamp")) or None, usage)
        for said in messages_of(message):
            # It was cancelled before anything was billed.
            is_void = usage is not None and not (usage.prompt or said.text or said.calls)
            parent = text_of(record.get("parentUuid") or record.get("parentId"))
            if said.role == "user" and parent and parent in self._ends:
                self._thread(record).rewind(self._ends[parent])
            if model != SYNTHETIC and not is_void:
                reply = text_of(message.get("id") or record.get("requestId")) or object()
                self._thread(record).add(said, request, reply if said.role == "assistant" else None)

    def _codex(self, record: dict[str, Any], payload: dict[str, Any]) -> None:
        kind, thread = record.get("type"), self._main
        if kind == "session_meta":
            given = payload.get("base_instructions") or payload.get("instructions")
            thread.add(Message("system", text_of(given)))
        elif kind == "turn_context":
            self._model = text_of(payload.get("model")) or self._model
        elif kind == "compacted":
            kept = [
                said for entry in listed(payload.get("replacement_history")) for said in messages_of(entry)
            ]
            thread.compact(kept, "" if kept else text_of(payload.get("message")))
        elif kind == "response_item":
            for said in messages_of(payload):
                thread.add(said, LoggedRequest(self._model, text_of(record.get("timestamp")) or None))
        elif (usage := read_usage(field_of(payload, "info", "last_token_usage"))) and usage.prompt:
            thread.charge(thread.latest, usage)
            thread.latest = None

    def _body(self, body: dict[str, Any]) -> None:
        messages, tools = request_of(body)
        before, thread = self._asked
        # Each request of a conversation repeats the one before it.
        if not before or messages[: len(before)] != before or messages == before:
            before, thread = [], self.threads.setdefault(object(), TrajectoryBuilder(tools=tools))
        self._asked = messages, thread
        for message in messages[len(before) :]:
            thread.add(message, LoggedRequest(text_of(body.get("model")) or None))
