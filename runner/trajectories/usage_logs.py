"""The requests in a usage log, whoever wrote it. Each record says which format it is in."""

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
from runner.models.wire import SYNTHETIC, field_of, listed, messages_of, text_of

_CODEX = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")


@dataclass(frozen=True)
class BilledRequest:
    turn: str
    usage: Usage | None
    # The served model's name and the one asked for, where they are known.
    models: tuple[str | None, ...] = ()
    when: str | None = None
    purpose: str = "main"
    is_simulated: bool = False


@dataclass(frozen=True)
class UsageLog:
    formats: list[str]
    requests: list[BilledRequest]


def read_log(path: Path) -> UsageLog:
    reader = _Reader()
    for place, record in _records(path):
        try:
            reader.add(record)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from error
    if reader.has_records and not reader.formats:
        known = "a ledger, OpenAI or Anthropic replies, or a log of Claude Code, Codex or pi"
        raise InputError(f"{path}: no usage found; expected {known}")
    return UsageLog(list(reader.formats), list(reader.requests.values()))


def _records(path: Path) -> Iterable[tuple[str, Any]]:
    if path.is_dir() and not (path / "requests.parquet").exists():
        raise InputError(f"{path} is a folder, and not a cell with a ledger; name the files in it")
    path = path / "requests.parquet" if path.is_dir() else path
    if path.suffix != ".parquet":
        return log_records(path)
    from runner.io.duck import parquet_records

    return ((f"{path}, row {number}", row) for number, row in enumerate(parquet_records(path), 1))


class _Reader:
    def __init__(self) -> None:
        self.formats: dict[str, None] = {}
        # By the reply's id: a streamed reply is logged many times, and its last usage counts.
        self.requests: dict[object, BilledRequest] = {}
        self.has_records = False
        self._turns = 0
        self._stream: tuple[object, ResponseAccumulator] | None = None
        self._model: str | None = None
        self._when: str | None = None
        self._total: Usage | None = None

    def add(self, record: Any) -> None:
        self.has_records = True
        if not isinstance(record, dict):
            return
        kind, message = record.get("type"), record.get("message")
        if "billed_input" in record:
            self._ledger(record)
        elif kind in _CODEX and isinstance(record.get("payload"), dict):
            self._codex(record, record["payload"])
        elif kind in ("user", "assistant", "message") and isinstance(message, dict):
            self._logged(record, message, "pi" if kind == "message" else "claude_code")
        # OpenAI's batches and Anthropic's wrap each reply.
        elif wrapped := field_of(record, "response", "body") or field_of(record, "result", "message"):
            self._raw(wrapped)
        else:
            self._raw(record)

    def _put(self, key: object, usage: Usage | None, model: Any, when: Any, purpose: str = "main") -> None:
        request = BilledRequest(str(max(1, self._turns)), usage, (text_of(model),), text_of(when), purpose)
        if known := self.requests.get(key):
            request = replace(request, turn=known.turn, usage=usage or known.usage)
        self.requests[key or object()] = request

    def _ledger(self, row: dict[str, Any]) -> None:
        self.formats["ledger"] = None
        counts = [row.get(f"billed_{kind}") for kind in BILLED]
        if not all(n is None or (type(n) is int and 0 <= n < 1 << 40) for n in counts):
            raise ValueError("a billed count is not a whole number of tokens")
        if (purpose := row.get("purpose") or "main") not in PURPOSES:
            raise ValueError(f"the purpose {purpose!r:.40} is none of {', '.join(PURPOSES)}")
        if row.get("status") not in (*REFUSED, REPLAYED):
            turn = " ".join(str(row[name]) for name in ("item", "turn") if row.get(name) is not None)
            models = (text_of(row.get("served_model")), text_of(row.get("model_name")))
            when, is_simulated = text_of(row.get("started")), row.get("simulated") is True
            self.requests[object()] = BilledRequest(
                turn or "index", billed_usage(row), models, when, purpose, is_simulated
            )

    def _logged(self, record: dict[str, Any], message: dict[str, Any], program: str) -> None:
        self.formats[program] = None
        if message.get("role") == "assistant" and message.get("model") != SYNTHETIC:
            key = text_of(message.get("id") or record.get("requestId"))
            self._put(key, read_usage(message.get("usage")), message.get("model"), record.get("timestamp"))
        elif not any(record.get(flag) for flag in ("isMeta", "isCompactSummary")):
            is_typed = [said.role for said in messages_of(message)] == ["user"]
            # A subagent's prompt is part of the turn that started it.
            self._turns += is_typed and not (record.get("isSidechain") and self._turns)

    def _codex(self, record: dict[str, Any], payload: dict[str, Any]) -> None:
        self.formats["codex"] = None
        if record["type"] == "turn_context":
            self._model = text_of(payload.get("model")) or self._model
        self._turns += payload.get("type") == "user_message"
        total = read_usage(field_of(payload, "info", "total_token_usage"))
        if total is None or total == self._total or not (total.prompt or total.output):
            return
        # A resumed conversation starts with another file's total, and a compacted one starts again.
        usage = (
            _since(self._total, total) or read_usage(field_of(payload, "info", "last_token_usage")) or total
        )
        self._total = total
        self._put(None, usage, self._model, record.get("timestamp"))

    def _raw(self, event: Any) -> None:
        if (body := reply_body(event)) is not None:
            name, created = text_of(body.get("id")), body.get("created", body.get("created_at"))
            # Some servers reuse ids, so a whole reply is known by its time too.
            is_whole = any(field_of(choice, "message") for choice in listed(body.get("choices")))
            key = (
                f"{name} {created}"
                if name and (is_whole or body.get("object") == "chat.completion")
                else name
            )
            self._when = _iso(created)
            # A stream may open with a chunk that belongs to no reply.
            if not (key or body.get("usage") or body.get("choices")):
                return
            self.formats["anthropic" if body.get("type") == "message" else "openai"] = None
            is_more = self._stream and (self._stream[0] == key or (not key and not self._stream[1].usage))
            if not is_more:
                self._stream = (key or object(), ResponseAccumulator())
                self._turns += self._stream[0] not in self.requests
        if self._stream and (body is not None or field_of(event, "type") == "message_delta"):
            known, accumulator = self._stream
            accumulator.add(event)
            purpose = "embed" if accumulator.is_embedding else "main"
            self._put(known, read_usage(accumulator.usage), accumulator.model, self._when, purpose)


def _iso(created: object) -> str | None:
    is_time = isinstance(created, int | float) and 1e9 < created < 1e10
    return datetime.fromtimestamp(float(str(created)), UTC).isoformat() if is_time else None


def _since(before: Usage | None, total: Usage) -> Usage | None:
    if before is None:
        return None
    kinds = ("input", "output", "cache_read", "cache_write")
    counts = [(getattr(total, kind) or 0) - (getattr(before, kind) or 0) for kind in kinds]
    return Usage(*counts) if min(counts) >= 0 else None
