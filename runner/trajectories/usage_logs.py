"""Reads the billed requests in a usage log. The format is detected for each record."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from runner.contract import Usage
from runner.errors import InputError
from runner.io.log_file import log_records
from runner.models.metering.ledger import BILLED, PURPOSES, REFUSED, REPLAYED, billed_usage
from runner.models.responses import ResponseAccumulator, reply_body
from runner.models.usage import read_usage
from runner.models.wire import SYNTHETIC_MODEL, as_list, content_text, get_nested, parse_messages

_CODEX_RECORD_TYPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")
_TOKEN_COUNT_LIMIT = 1 << 40


@dataclass(frozen=True)
class BilledRequest:
    turn: str
    usage: Usage | None
    # The names of the served model and the requested model, if they are known.
    models: tuple[str | None, ...] = ()
    when: str | None = None
    purpose: str = "main"
    is_simulated: bool = False


@dataclass(frozen=True)
class UsageLog:
    formats: list[str]
    requests: list[BilledRequest]


def read_log(path: Path) -> UsageLog:
    reader = _UsageReader()
    for place, record in _read_records(path):
        try:
            reader.add(record)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from error
    if reader.has_records and not reader.formats:
        expected = "a ledger, OpenAI or Anthropic replies, or a log of Claude Code, Codex or pi"
        raise InputError(f"{path}: no usage found; expected {expected}")
    return UsageLog(list(reader.formats), list(reader.requests.values()))


def _read_records(path: Path) -> Iterable[tuple[str, Any]]:
    """Returns each record with its place in the file. For a cell's folder, reads the cell's ledger."""
    if path.is_dir():
        ledger = path / "requests.parquet"
        if not ledger.exists():
            raise InputError(f"{path} is a folder with no ledger (requests.parquet); name the files in it")
        path = ledger
    if path.suffix != ".parquet":
        return log_records(path)
    from runner.io.duck import parquet_records

    return ((f"{path}, row {number}", row) for number, row in enumerate(parquet_records(path), 1))


@dataclass(frozen=True)
class _OpenReply:
    """The provider's reply that is being read. A streamed one spans many records."""

    key: object
    accumulator: ResponseAccumulator

    def is_continued_by(self, key: str) -> bool:
        # Without an id, chunks belong to the same reply until its usage has arrived.
        return self.key == key or (not key and not self.accumulator.usage)


class _UsageReader:
    def __init__(self) -> None:
        # Used as an ordered set.
        self.formats: dict[str, None] = {}
        # Keyed by the reply's id, because a streamed reply is logged many times and its last usage counts.
        self.requests: dict[object, BilledRequest] = {}
        self.has_records = False
        self._turn_count = 0
        self._reply: _OpenReply | None = None
        self._reply_time: str | None = None
        self._codex_model: str | None = None
        self._codex_total: Usage | None = None

    def add(self, record: Any) -> None:
        self.has_records = True
        if not isinstance(record, dict):
            return
        kind = record.get("type")
        message = record.get("message")
        if "billed_input" in record:
            self._add_ledger_row(record)
        elif kind in _CODEX_RECORD_TYPES and isinstance(record.get("payload"), dict):
            self._add_codex_record(record, record["payload"])
        elif kind in ("user", "assistant", "message") and isinstance(message, dict):
            self._add_message_record(record, message, "pi" if kind == "message" else "claude_code")
        else:
            # OpenAI's and Anthropic's batch results wrap each reply.
            wrapped = get_nested(record, "response", "body") or get_nested(record, "result", "message")
            self._add_provider_event(wrapped or record)

    def _store_request(
        self, key: object, usage: Usage | None, model: Any, when: Any, purpose: str = "main"
    ) -> None:
        """Adds a request, or updates the one with the same key. An empty key always adds one."""
        turn = str(max(1, self._turn_count))
        request = BilledRequest(turn, usage, (content_text(model),), content_text(when), purpose)
        if earlier := self.requests.get(key):
            request = replace(request, turn=earlier.turn, usage=usage or earlier.usage)
        self.requests[key or object()] = request

    def _add_ledger_row(self, row: dict[str, Any]) -> None:
        self.formats["ledger"] = None
        for kind in BILLED:
            count = row.get(f"billed_{kind}")
            if count is not None and not (type(count) is int and 0 <= count < _TOKEN_COUNT_LIMIT):
                raise ValueError(
                    f"billed_{kind} must be a whole number of tokens, from 0 to under 2^40, got {count!r:.40}"
                )
        purpose = row.get("purpose") or "main"
        if purpose not in PURPOSES:
            raise ValueError(f"purpose must be one of {', '.join(PURPOSES)}, got {purpose!r:.40}")
        if row.get("status") in (*REFUSED, REPLAYED):
            return
        turn = " ".join(str(row[name]) for name in ("item", "turn") if row.get(name) is not None)
        self.requests[object()] = BilledRequest(
            turn=turn or "index",
            usage=billed_usage(row),
            models=(content_text(row.get("served_model")), content_text(row.get("model_name"))),
            when=content_text(row.get("started")),
            purpose=purpose,
            is_simulated=row.get("simulated") is True,
        )

    def _add_message_record(self, record: dict[str, Any], body: dict[str, Any], log_format: str) -> None:
        """Adds a message from a log of Claude Code or pi."""
        self.formats[log_format] = None
        if body.get("role") == "assistant" and body.get("model") != SYNTHETIC_MODEL:
            key = content_text(body.get("id") or record.get("requestId"))
            usage = read_usage(body.get("usage"))
            self._store_request(key, usage, body.get("model"), record.get("timestamp"))
        elif not record.get("isMeta") and not record.get("isCompactSummary"):
            is_user_prompt = [message.role for message in parse_messages(body)] == ["user"]
            # A subagent's prompt is part of the turn that started it.
            is_within_turn = record.get("isSidechain") and self._turn_count > 0
            if is_user_prompt and not is_within_turn:
                self._turn_count += 1

    def _add_codex_record(self, record: dict[str, Any], payload: dict[str, Any]) -> None:
        self.formats["codex"] = None
        if record["type"] == "turn_context":
            self._codex_model = content_text(payload.get("model")) or self._codex_model
        if payload.get("type") == "user_message":
            self._turn_count += 1
        total = read_usage(get_nested(payload, "info", "total_token_usage"))
        if total is None or total == self._codex_total or not (total.prompt or total.output):
            return
        usage = _usage_increase(self._codex_total, total)
        if usage is None:
            # A resumed conversation inherits another file's total, and a compacted one resets its total.
            usage = read_usage(get_nested(payload, "info", "last_token_usage")) or total
        self._codex_total = total
        self._store_request(None, usage, self._codex_model, record.get("timestamp"))

    def _add_provider_event(self, event: Any) -> None:
        """Adds a raw reply from OpenAI or Anthropic, or one event of a streamed reply."""
        body = reply_body(event)
        if body is not None:
            created = body.get("created", body.get("created_at"))
            key = _reply_key(body, created)
            self._reply_time = _iso_timestamp(created)
            # A stream may open with a chunk that belongs to no reply.
            if not (key or body.get("usage") or body.get("choices")):
                return
            self.formats["anthropic" if body.get("type") == "message" else "openai"] = None
            if self._reply is None or not self._reply.is_continued_by(key):
                self._reply = _OpenReply(key or object(), ResponseAccumulator())
                if self._reply.key not in self.requests:
                    self._turn_count += 1
        if self._reply and (body is not None or get_nested(event, "type") == "message_delta"):
            accumulator = self._reply.accumulator
            accumulator.add(event)
            purpose = "embed" if accumulator.is_embedding else "main"
            usage = read_usage(accumulator.usage)
            self._store_request(self._reply.key, usage, accumulator.model, self._reply_time, purpose)


def _reply_key(body: dict[str, Any], created: object) -> str:
    """Returns what identifies a reply, or an empty string if it has no id."""
    reply_id = content_text(body.get("id"))
    has_message = any(get_nested(choice, "message") for choice in as_list(body.get("choices")))
    is_complete = has_message or body.get("object") == "chat.completion"
    if reply_id and is_complete:
        # Some servers reuse ids, so a complete reply is identified by its time too.
        return f"{reply_id} {created}"
    return reply_id


def _iso_timestamp(created: object) -> str | None:
    """Converts Unix seconds. Returns None for a value that is not a plausible time."""
    if isinstance(created, int | float) and 1e9 < created < 1e10:
        return datetime.fromtimestamp(created, UTC).isoformat()
    return None


def _usage_increase(previous: Usage | None, total: Usage) -> Usage | None:
    """Subtracts two running totals. Returns None if there is no previous total, or a count went down."""
    if previous is None:
        return None
    kinds = ("input", "output", "cache_read", "cache_write")
    counts = [(getattr(total, kind) or 0) - (getattr(previous, kind) or 0) for kind in kinds]
    return Usage(*counts) if min(counts) >= 0 else None
