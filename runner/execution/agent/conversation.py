"""The agent loop: call the model, run its tool calls, and repeat until it answers or reaches a limit."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count

from runner.contract import Message, Refused, Status, ToolCall
from runner.errors import CallFailed
from runner.execution.agent.delivery import Delivery
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool, Observation, call_tool
from runner.execution.agent.truncation import cut_with_notice
from runner.execution.compression import COMPRESSOR_FAILED, ResultCompressor
from runner.execution.history.manager import HistoryManager
from runner.execution.history.measures import history_scores, prefixed, recalled_turns
from runner.execution.history.prefix_cache import PrefixCache
from runner.execution.history.replay_ledger import add_summary_row
from runner.execution.history.sent_prompt import Prompt
from runner.execution.history.sizing import MeasuredPrompt, counted_size
from runner.io.text import storable
from runner.models.metering.ledger import Row
from runner.models.metering.meter import Account
from runner.models.metering.prompts import PromptEntry, entry
from runner.models.stops import CUT_SHORT
from runner.models.tokenizers.tokenizer import Tokenizer

_NOTHING_WRITTEN = {"est_cache_write": 0, "est_cache_write_1h": 0}


@dataclass(frozen=True)
class TurnResult:
    answer: str = ""
    status: Status = "ok"
    reason: str | None = None

    @property
    def answer_status(self) -> Status:
        """The status in a task that scores the answer. There, a reply that was cut short leaves nothing."""
        return "error" if self.reason in CUT_SHORT.values() else self.status


class Conversation:
    def __init__(
        self,
        account: Account,
        system: PromptEntry,
        tools: Sequence[AgentTool],
        limits: Limits,
        tokenizer: Tokenizer,
        budget: int | None,
        history: HistoryManager | None = None,
        cache: PrefixCache | None = None,
        compressor: ResultCompressor | None = None,
    ) -> None:
        self._account = account
        self._system = system
        self._tools = {tool.schema.name: tool for tool in tools}
        self._limits = limits
        self._tokenizer = tokenizer
        self._budget = budget
        self._history = history or HistoryManager(tokenizer.count)
        self._cache = cache
        self._compressor = compressor
        self._previous: MeasuredPrompt | None = None
        self.observations: list[Observation] = []
        self.delivery = Delivery()
        # The statistics of the latest request. They are set only when a cache is simulated.
        self.history_scores: dict[str, float] = {}

    @property
    def messages(self) -> list[Message]:
        return [self._system.message, *(event.message for event in self._history.events)]

    def turn(self, user_message: PromptEntry, is_last: bool = True) -> TurnResult:
        history = self._history
        account = self._account
        history.add(user_message)
        schemas = [tool.schema for tool in self._tools.values()]
        # With tools on offer, any reply may lead to another request.
        is_last_request = is_last and not schemas
        for step in count():
            try:
                prompt = history.prompt(account.item, "route" if step == 0 else "interpret")
                entries = [self._system, *prompt.entries]
                measured = counted_size(prompt, account.prompt_tokens([self._system], schemas))
                if reason := self._limits.reached(account, measured.size.tokens):
                    return TurnResult(status="degraded", reason=reason)
                breakpoints = self._breakpoints(prompt, is_last_request)
                self._charge_for_summary(prompt, measured)
                columns = self._measure_history(prompt, measured)
                if is_last_request and self._cache and self._cache.has_breakpoints:
                    columns |= _NOTHING_WRITTEN
                reply = account.complete(
                    entries, schemas, is_last=is_last_request, more=columns, breakpoints=breakpoints
                )
            except Refused as refusal:
                return TurnResult(status="error", reason=account.meter.mask(str(refusal)))
            except CallFailed as failure:
                return TurnResult(status=failure.status, reason=str(failure))
            self.delivery.add_request(entries)
            if reason := CUT_SHORT.get(account.rows[-1]["status"]):
                # Its calls may be unfinished, so none is run.
                history.add(entry(Message("assistant", reply.text)))
                return TurnResult(status="degraded", reason=reason)
            history.add(entry(reply))
            if not reply.calls:
                break
            for call in reply.calls:
                observation = self._run_tool(call)
                self.observations.append(observation)
                history.add(entry(Message("tool", observation.text, call_id=call.id)))
        return TurnResult(reply.text)

    def _breakpoints(self, prompt: Prompt, is_last_request: bool) -> set[int]:
        """The positions to mark for the cache, with the system prompt as 0. The simulated cache has the same.

        With the prompt's end they come to four at most, which is all that providers take.
        """
        # A provider looks only so far back from a breakpoint, so the last one that holds is marked again.
        positions = {prompt.breakpoint_count} if self._previous else set()
        if not is_last_request:
            positions.add(0)
            cache_at = (
                self._history.indexes.get(prompt.selection.cache_at or "") if prompt.selection else None
            )
            if cache_at is not None:
                positions.add(bisect_right(prompt.indexes, cache_at))
        return positions

    def _charge_for_summary(self, prompt: Prompt, measured: MeasuredPrompt) -> None:
        previous, self._previous = self._previous or measured, measured
        if prompt.selection and prompt.selection.summary:
            columns = self._cache.record_request(previous.size.sent_again()) if self._cache else {}
            summary_tokens = self._tokenizer.count(prompt.selection.summary)
            add_summary_row(self._account, previous.tokens_by_component, summary_tokens, columns)

    def _measure_history(self, prompt: Prompt, measured: MeasuredPrompt) -> Row:
        """Returns the ledger's recall and cache columns for this request, and updates `history_scores`."""
        columns: Row = {"recalled": recalled_turns(self._history, prompt)}
        if self._cache is None:
            return columns
        baseline_schemas = [tool.schema for tool in self._tools.values() if not tool.is_from_policy]
        baseline_tokens = sum(self._account.prompt_tokens([self._system], baseline_schemas).values())
        self.history_scores = history_scores(self._history, prompt, baseline_tokens)
        self.history_scores |= prefixed({"prompt_tokens": measured.size.tokens})
        return columns | self._cache.record_request(measured.size)

    def _run_tool(self, call: ToolCall) -> Observation:
        """A resumed conversation takes results from the journal, but reruns tools that change files."""
        if call.name in self._tools and self._tools[call.name].changes_files:
            return self._call_and_compress(call)
        fields = self._account.run_journaled("tool", lambda: asdict(self._call_and_truncate(call)))
        return Observation.from_dict(fields)

    def _call_and_compress(self, call: ToolCall) -> Observation:
        observation = call_tool(call, self._tools)
        # What a policy reads back has been compressed already.
        if self._compressor is None or observation.is_malformed or self._tools[call.name].is_from_policy:
            return observation
        measures = Counter(observation.measures)
        compressed = self._compressor.apply(call, storable(observation.text), measures)
        failure = compressed.failure and f"{COMPRESSOR_FAILED}: {compressed.failure}"
        return replace(
            observation, text=compressed.text, measures=dict(measures), trouble=observation.trouble or failure
        )

    def _call_and_truncate(self, call: ToolCall) -> Observation:
        observation = self._call_and_compress(call)
        text = storable(observation.text)
        truncated = cut_with_notice(text, self._tokenizer, self._budget)
        if truncated == text:
            return replace(observation, text=text)
        return replace(observation, text=truncated, measures={**observation.measures, "truncated": 1.0})
