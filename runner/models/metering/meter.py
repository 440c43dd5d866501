"""The only way to a model. Each request passes the cap, is journalled, and becomes a row of the ledger."""

import base64
import json
import secrets
import time
from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from runner.contract import Message, Overflow, Refused, ToolCall, ToolSchema, Usage
from runner.errors import CellFailed, NoReply
from runner.io.digests import value_digest
from runner.models.completions import checked
from runner.models.handle import ModelHandle
from runner.models.metering.cap import Cap
from runner.models.metering.journal import Journal
from runner.models.metering.ledger import COLUMNS, PROMPT, REPLAYED, Row, billed_columns
from runner.models.metering.prompts import (
    Count,
    PromptEntry,
    entry,
    estimate,
    output_tokens,
    schema_text,
    with_nonce,
)

_NONCE_DIGITS = 12
# Every nonce is estimated as this one, so that chance changes no count.
_PLAIN_NONCE = f"[{'0' * _NONCE_DIGITS}] "


@dataclass
class Meter:
    model_handle: ModelHandle
    count: Count
    # `conversation` or `none`.
    prompt_cache: str = "conversation"
    cap: Cap = field(default_factory=Cap)
    journal: Journal = field(default_factory=Journal)
    mask: Callable[[str], str] = str
    # Raises once the cell must stop.
    check: Callable[[], None] = lambda: None
    # Set where a prefix cache is simulated.
    priced_as: str | None = None

    def __post_init__(self) -> None:
        self._accounts: dict[str | None, Account] = {}
        self.count_schema = cache(self.count)

    def account(self, item: str | None) -> "Account":
        return self._accounts.get(item) or self._accounts.setdefault(item, Account(self, item))

    def rows(self, items: Sequence[str]) -> list[Row]:
        return [row for item in (None, *items) if item in self._accounts for row in self._accounts[item].rows]


class Account:
    """The requests made for one item or, where that is None, for the index."""

    def __init__(self, meter: Meter, item: str | None) -> None:
        self.meter, self.item = meter, item
        self.rows: list[Row] = []
        self.turn = "1"
        self._taken: Counter[str] = Counter()
        self._paid: set[str] = set()
        self._nonce: str | None = None

    def nonce(self, is_resumable: bool = True) -> str:
        """What starts the next request, so that a provider's cache can help no other conversation."""
        if self.meter.model_handle.is_simulated:
            return _PLAIN_NONCE
        if self._nonce is None or self.meter.prompt_cache == "none":
            self._nonce = f"[{secrets.randbelow(10**_NONCE_DIGITS):0{_NONCE_DIGITS}}] "
            if is_resumable and self.meter.prompt_cache != "none":
                self._nonce = self.meter.journal.once(self._key("nonce"), lambda: self._nonce)[0]
        return str(self._nonce)

    def remember(self, kind: str, compute: Callable[[], Any]) -> Any:
        """A step that a resumed conversation must see again as it was, with any requests that it made."""

        def with_rows() -> Any:
            before = len(self.rows)
            return compute(), self.rows[before:]

        (value, rows), is_resumed = self.meter.journal.once(self._next_key(kind), with_rows)
        for row in rows if is_resumed else ():
            self.add(row | {"resumed": True})
        return value

    def prompt_tokens(self, entries: Sequence[PromptEntry], tools: Sequence[ToolSchema]) -> dict[str, int]:
        count, nonce = self.meter.count, self.meter.count_schema(_PLAIN_NONCE)
        schemas = sum(self.meter.count_schema(schema_text(tool)) for tool in tools) + nonce * bool(tools)
        parts = estimate(entries, schemas, count)
        return parts | {"system": parts["system"] + nonce}

    def complete(
        self,
        entries: Sequence[PromptEntry],
        tools: Sequence[ToolSchema] = (),
        purpose: str = "main",
        is_last: bool = False,
        more: Row | None = None,
    ) -> Message:
        model_handle, parts = self.meter.model_handle, self.prompt_tokens(entries, tools)
        row = self._row(purpose, model_handle.name, parts) | {
            "messages": len(entries),
            "offered": [t.name for t in tools],
            **(more or {}),
        }
        messages = [found.message for found in entries]

        def ask() -> tuple[Any, Any, Row]:
            marked, described = with_nonce(messages, tools, self.nonce())
            marked[-1] = replace(marked[-1], ends_prefix=not is_last and self.meter.prompt_cache != "none")
            replies = sum(earlier["purpose"] != "embed" for earlier in self.rows)
            done = checked(
                model_handle.model_for(self.item, replies).complete(marked, described),
                self.meter.mask,
                replies,
            )
            said = done.message
            facts = {"est_output": output_tokens(said, self.meter.count), "stop": done.stop}
            return asdict(said), done, facts | {"called": [call.name for call in said.calls]}

        # An arm may extract in another order after a restart; a conversation cannot.
        key = (
            self._next_key(purpose)
            if purpose == "main"
            else self._key(value_digest(list(map(asdict, messages))))
        )
        said = self._request(key, row, model_handle.max_output, ask)
        return Message(**said | {"calls": [ToolCall(**call) for call in said["calls"]]})

    def replay(self, parts: Mapping[str, int], more: Row) -> Row:
        """The row of a request that is counted, and not sent."""
        self.add(self._row("main", self.meter.model_handle.name, parts) | {"status": REPLAYED, **more})
        return self.rows[-1]

    def extract(self, messages: Sequence[Message]) -> str:
        return self.complete(list(map(entry, messages)), purpose="extract", is_last=True).text

    def embed(self, texts: Sequence[str]) -> list["array[float]"]:
        model_handle, parts = self.meter.model_handle, dict.fromkeys(PROMPT, 0)
        row = self._row(
            "embed", model_handle.embedding_name, parts | {"context": sum(map(self.meter.count, texts))}
        )

        def ask() -> tuple[Any, Any, Row]:
            done = model_handle.embed(texts)
            return [base64.b64encode(array("f", vector)).decode() for vector in done.vectors], done, {}

        packed = self._request(self._key(value_digest([*texts])), row | {"messages": len(texts)}, 0, ask)
        return [array("f", base64.b64decode(vector)) for vector in packed]

    def add(self, row: Mapping[str, Any]) -> None:
        self.rows.append(dict.fromkeys(COLUMNS) | {**row, "item": self.item, "step": len(self.rows) + 1})

    def _row(self, purpose: str, name: str | None, parts: Mapping[str, int]) -> Row:
        model_handle = self.meter.model_handle
        who = {"provider": model_handle.provider, "model_name": name, "simulated": model_handle.is_simulated}
        if self.meter.priced_as:
            who["priced_as"] = (
                self.meter.priced_as if model_handle.is_simulated or purpose == "main" else name
            )
        estimates = {f"est_{part}": tokens for part, tokens in parts.items()} | {"est_output": 0}
        return {"turn": self.turn, "purpose": purpose, "status": "ok", **who, **estimates}

    def _request(self, key: str, row: Row, output: int, ask: Callable[[], tuple[Any, Any, Row]]) -> Any:
        (value, row), is_resumed = self.meter.journal.once(key, lambda: self._pay(row, output, ask))
        # The journal answered a repeat within this attempt, so it was not billed twice.
        if not (is_resumed and key in self._paid):
            self.add(row | {"resumed": is_resumed})
        self._paid.add(key)
        return value

    def _pay(self, row: Row, output: int, ask: Callable[[], tuple[Any, Any, Row]]) -> tuple[Any, Row]:
        meter, name = self.meter, row["model_name"]
        meter.check()
        prompt = sum(row[f"est_{part}"] for part in PROMPT)
        worst = meter.cap.reserve(name, prompt, output) if meter.model_handle.is_paid else None
        row, clock = row | {"started": datetime.now(UTC).isoformat(timespec="seconds")}, time.perf_counter()
        usage: Usage | None = Usage(0, 0)
        served = None
        try:
            value, done, facts = ask()
            usage, served = done.usage, done.served_model
        except Refused as refusal:
            self.add(row | {"status": "overflow" if isinstance(refusal, Overflow) else "refused"})
            raise
        except Exception as error:
            if isinstance(error, NoReply):
                usage = None
                self.add(row | {"status": "interrupted"})
            # An outage says nothing of the arm, so it must not be scored.
            cause = error if isinstance(error, CellFailed) else f"{type(error).__name__}: {error}"
            resumes = "; run the same command to go on from here" * meter.model_handle.is_paid
            raise CellFailed(meter.mask(f"the model failed ({cause}){resumes}")) from None
        finally:
            if worst:
                meter.cap.settle(worst, [served, name], usage)
        accumulator = {
            "served_model": served,
            "retries": done.retries,
            "latency_ms": (time.perf_counter() - clock) * 1000,
        }
        return value, row | facts | accumulator | billed_columns(usage)

    def _key(self, name: str) -> str:
        return json.dumps([self.item, name])

    def _next_key(self, kind: str) -> str:
        self._taken[kind] += 1
        return self._key(f"{kind} {self._taken[kind]}")
