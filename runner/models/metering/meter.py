"""Sends every model request: checks it against the cap, journals it, and adds it to the ledger."""

import base64
import json
import secrets
import time
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from runner.contract import (
    Completion,
    Embedding,
    Message,
    Overflow,
    Refused,
    ToolCall,
    ToolSchema,
    Unavailable,
    Usage,
)
from runner.errors import CellFailed, NoReply
from runner.io.digests import value_digest
from runner.models.completions import validate_completion
from runner.models.handle import ModelHandle
from runner.models.metering.cap import Cap
from runner.models.metering.journal import Journal
from runner.models.metering.ledger import COLUMNS, PROMPT_COMPONENTS, REPLAYED, Row, billed_columns
from runner.models.metering.prompts import (
    PromptEntry,
    TokenCounter,
    count_components,
    entry,
    output_tokens,
    schema_text,
    with_nonce,
)
from runner.models.prompt_caches import caches_only_on_request
from runner.models.stops import stop_status

_NONCE_DIGITS = 12
# Token estimates use this in place of the real nonce, so that they do not depend on its random digits.
_PLACEHOLDER_NONCE = f"[{'0' * _NONCE_DIGITS}] "

# Sends one request. Returns the value to journal, the model's response, and extra ledger columns.
_Send = Callable[[], tuple[Any, Completion | Embedding, Row]]


def _new_nonce() -> str:
    return f"[{secrets.randbelow(10**_NONCE_DIGITS):0{_NONCE_DIGITS}}] "


@dataclass
class Meter:
    model_handle: ModelHandle
    count: TokenCounter
    # `conversation` or `none`.
    prompt_cache: str = "conversation"
    cap: Cap = field(default_factory=Cap)
    journal: Journal = field(default_factory=Journal)
    mask: Callable[[str], str] = str
    # Raises if the cell must stop.
    check: Callable[[], None] = lambda: None
    # The model whose prices apply, if a prefix cache is simulated.
    priced_as: str | None = None

    def __post_init__(self) -> None:
        self._accounts: dict[str | None, Account] = {}
        # For the texts that recur in every request, such as tool schemas.
        self.count_cached = cache(self.count)

    def account(self, item: str | None) -> "Account":
        if item in self._accounts:
            return self._accounts[item]
        return self._accounts.setdefault(item, Account(self, item))

    def rows(self, items: Sequence[str]) -> list[Row]:
        """The ledger rows of the index, followed by those of each item in order."""
        rows = []
        for item in (None, *items):
            if item in self._accounts:
                rows += self._accounts[item].rows
        return rows


class Account:
    """The requests made for one item, or for the index if `item` is None."""

    def __init__(self, meter: Meter, item: str | None) -> None:
        self.meter = meter
        self.item = item
        self.rows: list[Row] = []
        self.turn = "1"
        self._steps_by_kind: Counter[str] = Counter()
        self._recorded_keys: set[str] = set()
        self._nonce: str | None = None

    def nonce(self, is_resumable: bool = True, is_fixed: bool = False) -> str:
        """A random prefix for the next request, so that no two conversations share a provider's cache.

        With no prompt cache it is new each time, unless `is_fixed`: that would cost Claude its thinking.
        """
        meter = self.meter
        if meter.model_handle.is_simulated:
            return _PLACEHOLDER_NONCE
        if meter.prompt_cache == "none" and not is_fixed:
            return _new_nonce()
        if self._nonce is None and is_resumable:
            self._nonce, _ = meter.journal.get_or_compute(self._journal_key("nonce"), _new_nonce)
        self._nonce = self._nonce or _new_nonce()
        return self._nonce

    def run_journaled(self, kind: str, compute: Callable[[], Any]) -> Any:
        """Runs and journals a step, so that a resumed conversation gets the same result and ledger rows."""

        def compute_with_rows() -> Any:
            first_new_row = len(self.rows)
            value = compute()
            return value, self.rows[first_new_row:]

        key = self._next_journal_key(kind)
        (value, rows), is_resumed = self.meter.journal.get_or_compute(key, compute_with_rows)
        if is_resumed:
            for row in rows:
                self.add(row | {"resumed": True})
        return value

    def prompt_tokens(self, entries: Sequence[PromptEntry], tools: Sequence[ToolSchema]) -> dict[str, int]:
        """Counts a request's prompt by component, including its nonces."""
        nonce_tokens = self.meter.count_cached(_PLACEHOLDER_NONCE)
        schema_tokens = sum(self.meter.count_cached(schema_text(tool)) for tool in tools)
        if tools:
            schema_tokens += nonce_tokens
        tokens = count_components(entries, schema_tokens, self.meter.count)
        tokens["system"] += nonce_tokens
        return tokens

    def reasoning_tokens(self) -> int:
        """The reasoning so far. No estimate sees it, but a prompt that carries it back is billed for it."""
        return sum(row["billed_reasoning"] or 0 for row in self.rows)

    def complete(
        self,
        entries: Sequence[PromptEntry],
        tools: Sequence[ToolSchema] = (),
        purpose: str = "main",
        is_last: bool = False,
        more: Row | None = None,
        breakpoints: Collection[int] = (),
    ) -> Message:
        """Sends one request and returns the reply. `more` holds extra columns for its ledger row.

        The entries at `breakpoints` are marked for the cache, and so is the last, unless `is_last`.
        """
        meter = self.meter
        model_handle = meter.model_handle
        row = self._new_row(purpose, model_handle.name, self.prompt_tokens(entries, tools))
        row |= {"messages": len(entries), "offered": [tool.name for tool in tools], **(more or {})}
        messages = [prompt_entry.message for prompt_entry in entries]

        def send() -> tuple[Any, Completion, Row]:
            is_fixed = caches_only_on_request(model_handle.provider, model_handle.name)
            sent_messages, sent_tools = with_nonce(messages, tools, self.nonce(is_fixed=is_fixed))
            if meter.prompt_cache != "none":
                for position in breakpoints if is_last else (*breakpoints, -1):
                    sent_messages[position] = replace(sent_messages[position], ends_prefix=True)
            reply_count = sum(earlier["purpose"] != "embed" for earlier in self.rows)
            model = model_handle.model_for(self.item, reply_count)
            completion = validate_completion(
                model.complete(sent_messages, sent_tools), meter.mask, reply_count
            )
            reply = completion.message
            columns = {
                "est_output": output_tokens(reply, meter.count),
                "status": stop_status(completion.stop),
                "stop": completion.stop,
                "tier": completion.tier,
                "called": [call.name for call in reply.calls],
            }
            return asdict(reply), completion, columns

        if purpose == "main":
            key = self._next_journal_key(purpose)
        else:
            # Keyed by content: unlike a conversation, an arm may reorder its requests after a restart.
            key = self._journal_key(value_digest(list(map(asdict, messages))))
        reply_fields = self._request(key, row, model_handle.max_output, send)
        calls = [ToolCall(**call) for call in reply_fields["calls"]]
        return Message(**reply_fields | {"calls": calls})

    def replay(self, prompt_tokens: Mapping[str, int], extra_columns: Row) -> Row:
        """Adds and returns the row of a request that is counted but not sent."""
        row = self._new_row("main", self.meter.model_handle.name, prompt_tokens)
        self.add(row | {"status": REPLAYED, **extra_columns})
        return self.rows[-1]

    def extract(self, messages: Sequence[Message]) -> str:
        return self.complete(list(map(entry, messages)), purpose="extract", is_last=True).text

    def embed(self, texts: Sequence[str]) -> list["array[float]"]:
        model_handle = self.meter.model_handle
        prompt_tokens = dict.fromkeys(PROMPT_COMPONENTS, 0) | {"context": sum(map(self.meter.count, texts))}
        row = self._new_row("embed", model_handle.embedding_name, prompt_tokens) | {"messages": len(texts)}

        def send() -> tuple[Any, Embedding, Row]:
            embedding = model_handle.embed(texts)
            encoded = [base64.b64encode(array("f", vector)).decode() for vector in embedding.vectors]
            return encoded, embedding, {}

        key = self._journal_key(value_digest(list(texts)))
        encoded_vectors = self._request(key, row, max_output=0, send=send)
        return [array("f", base64.b64decode(vector)) for vector in encoded_vectors]

    def add(self, row: Mapping[str, Any]) -> None:
        self.rows.append(dict.fromkeys(COLUMNS) | {**row, "item": self.item, "step": len(self.rows) + 1})

    def _new_row(self, purpose: str, model_name: str | None, prompt_tokens: Mapping[str, int]) -> Row:
        model_handle = self.meter.model_handle
        row: Row = {
            "turn": self.turn,
            "purpose": purpose,
            "status": "ok",
            "provider": model_handle.provider,
            "model_name": model_name,
            "simulated": model_handle.is_simulated,
        }
        if self.meter.priced_as:
            uses_priced_as = model_handle.is_simulated or purpose == "main"
            row["priced_as"] = self.meter.priced_as if uses_priced_as else model_name
        for component, tokens in prompt_tokens.items():
            row[f"est_{component}"] = tokens
        row["est_output"] = 0
        return row

    def _request(self, key: str, row: Row, max_output: int, send: _Send) -> Any:
        """Answers a request from the journal if it can, and otherwise sends it."""
        (value, final_row), is_resumed = self.meter.journal.get_or_compute(
            key, lambda: self._send_under_cap(row, max_output, send)
        )
        # A repeat within this attempt is answered by the journal and billed only once, so it gets no row.
        is_repeat = is_resumed and key in self._recorded_keys
        if not is_repeat:
            self.add(final_row | {"resumed": is_resumed})
        self._recorded_keys.add(key)
        return value

    def _send_under_cap(self, row: Row, max_output: int, send: _Send) -> tuple[Any, Row]:
        meter = self.meter
        model_name = row["model_name"]
        meter.check()
        prompt_tokens = sum(row[f"est_{component}"] for component in PROMPT_COMPONENTS)
        if row["purpose"] == "main":
            prompt_tokens += self.reasoning_tokens()
        reservation = None
        if meter.model_handle.is_paid:
            options = {} if row["purpose"] == "embed" else meter.model_handle.options
            reservation = meter.cap.reserve(model_name, prompt_tokens, max_output, options)
        row = row | {"started": datetime.now(UTC).isoformat(timespec="seconds")}
        start_time = time.perf_counter()
        # A failed request costs nothing, unless it timed out.
        usage: Usage | None = Usage(0, 0)
        served_model = tier = None
        try:
            value, response, reply_columns = send()
            usage = response.usage
            served_model = response.served_model
            tier = reply_columns.get("tier")
        except Refused as refusal:
            self.add(row | {"status": "overflow" if isinstance(refusal, Overflow) else "refused"})
            raise
        except Unavailable:
            raise
        except Exception as error:
            if isinstance(error, NoReply):
                usage = None
                self.add(row | {"status": "interrupted"})
            # An outage is not the arm's fault, so it fails the cell instead of being scored.
            cause = error if isinstance(error, CellFailed) else f"{type(error).__name__}: {error}"
            message = f"the model failed ({cause})"
            if meter.model_handle.is_paid:
                message += "; run the same command to resume"
            raise CellFailed(meter.mask(message)) from None
        finally:
            if reservation:
                meter.cap.settle(reservation, [served_model, model_name], usage, tier)
        response_columns = {
            "served_model": served_model,
            "retries": response.retries,
            "latency_ms": (time.perf_counter() - start_time) * 1000,
        }
        return value, row | reply_columns | response_columns | billed_columns(usage)

    def _journal_key(self, name: str) -> str:
        return json.dumps([self.item, name])

    def _next_journal_key(self, kind: str) -> str:
        self._steps_by_kind[kind] += 1
        return self._journal_key(f"{kind} {self._steps_by_kind[kind]}")
