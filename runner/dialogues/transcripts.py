"""The conversations in an agent's log: Claude Code's, Codex's, pi's, or messages in OpenAI's form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.contract import Message, ToolSchema, Usage
from runner.dialogues.dialogue import Dialogue, Request, Said, turn_stops
from runner.errors import InputError
from runner.metering.prompts import call_text
from runner.metering.usage import read_usage
from runner.metering.wire import field_of, listed, messages_of, request_of, text_of
from runner.reading.log_file import log_records

# Claude Code writes these itself, without asking a model.
_SYNTHETIC = "<synthetic>"


def read_transcript(path: Path, name: str) -> list[Dialogue]:
    """The main conversation, and one for each subagent. None where no model ever replied."""
    reader = _Reader()
    for place, record in log_records(path):
        try:
            reader.add(record)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from error
    threads = [thread for thread in reader.threads.values() if any(said.request for said in thread.events)]
    return [thread.dialogue(name + f"#{n}" * (n > 1)) for n, thread in enumerate(threads, 1)]


@dataclass
class _Thread:
    events: list[Said] = field(default_factory=list)
    system: list[str] = field(default_factory=list)
    tools: Sequence[ToolSchema] = ()
    is_fresh: bool = False
    # Where each reply starts, by its id; and the latest's place.
    replies: dict[object, int] = field(default_factory=dict)
    latest: int | None = None

    def add(self, message: Message, request: Request | None = None, reply: object = None) -> None:
        """A reply may be logged in pieces: those with one id or, without ids, those in a row."""
        last = self.events[-1].message.role if self.events and not self.is_fresh else None
        if message.role == "system":
            self.system += [message.text] * (message.text not in self.system)
        elif message.role == "assistant" and reply is not None and reply in self.replies:
            self._extend(self.replies[reply], message, request)
        elif reply is None and message.role == last != "tool":
            self._extend(len(self.events) - 1, message, request)
        else:
            if message.role == "assistant":
                self.replies[reply] = self.latest = len(self.events)
            request = (request or Request()) if message.role == "assistant" else None
            self.events.append(Said(f"e{len(self.events) + 1}", message, request, is_fresh=self.is_fresh))
            self.is_fresh = False

    def _extend(self, place: int, more: Message, request: Request | None) -> None:
        said = self.events[place]
        is_repeat = more.role == "assistant" and more.text == said.message.text
        text = "\n".join(filter(None, [said.message.text, more.text * (not is_repeat)]))
        calls = [*said.message.calls, *(call for call in more.calls if call not in said.message.calls)]
        self.events[place] = replace(said, message=replace(said.message, text=text, calls=calls))
        self.charge(place, request.usage if request else None)

    def charge(self, place: int | None, usage: Usage | None) -> None:
        if place is not None and usage and (request := self.events[place].request):
            self.events[place] = replace(self.events[place], request=replace(request, usage=usage))

    def compact(self, kept: Iterable[Message] = (), summary: str = "") -> None:
        """The agent started again, from a summary and what it chose to keep."""
        texts = [summary, *(text for m in kept for text in (m.text, *map(call_text, m.calls)))]
        self.is_fresh, self.replies = bool(self.events), {}
        if any(texts):
            self.add(Message("user", "\n".join(filter(None, texts))))

    def dialogue(self, name: str) -> Dialogue:
        return Dialogue(
            name, self.events, turn_stops(name, self.events), "\n\n".join(self.system), self.tools
        )


class _Reader:
    def __init__(self) -> None:
        self.threads: dict[object, _Thread] = {None: _Thread()}
        self._main = self.threads[None]
        self._model: str | None = None
        self._seen: set[str] = set()
        # How many events there were before each of pi's entries, by its id and by its index.
        self._entries: dict[object, int] = {}
        self._number = 0

    def add(self, record: Any) -> None:
        if not isinstance(record, dict):
            return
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

    def _thread(self, record: dict[str, Any]) -> _Thread:
        agent = text_of(record.get("agentId")) if record.get("isSidechain") else None
        return self.threads.setdefault(agent, _Thread())

    def _logged(self, record: dict[str, Any], message: dict[str, Any]) -> None:
        usage, model = read_usage(message.get("usage")), text_of(message.get("model")) or None
        request = Request(model, text_of(record.get("timestamp")) or None, usage)
        for said in messages_of(message):
            # It was cancelled before anything was billed.
            is_void = usage is not None and not (usage.prompt or said.text or said.calls)
            if model != _SYNTHETIC and not is_void:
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
                thread.add(said, Request(self._model, text_of(record.get("timestamp")) or None))
        elif (usage := read_usage(field_of(payload, "info", "last_token_usage"))) and usage.prompt:
            thread.charge(thread.latest, usage)
            thread.latest = None

    def _body(self, body: dict[str, Any]) -> None:
        messages, tools = request_of(body)
        thread = self.threads[object()] = _Thread(tools=tools)
        for message in messages:
            thread.add(message, Request(text_of(body.get("model")) or None))
