"""The conversation loop: ask the model, run its calls, and go on until it answers or meets a limit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count

from runner.contract import Message, Refused, Status, ToolCall
from runner.errors import CallFailed
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool, Observation, call_tool
from runner.execution.history.manager import HistoryManager, Prompt
from runner.execution.history.measures import history_scores, prefixed, recalled_turns
from runner.execution.history.prefix_cache import PrefixCache
from runner.io.text import storable
from runner.models.metering.ledger import Row
from runner.models.metering.meter import Account
from runner.models.metering.prompts import PromptEntry, entry
from runner.models.tokenizers.tokenizer import Tokenizer
from runner.models.tokenizers.truncation import TokenTruncator

_CUT = "[cut to fit; ask for less]\n"


@dataclass(frozen=True)
class TurnResult:
    answer: str = ""
    status: Status = "ok"
    reason: str | None = None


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
    ) -> None:
        self._account, self._limits, self._tokenizer, self._budget = account, limits, tokenizer, budget
        self._tools = {tool.schema.name: tool for tool in tools}
        self._system, self._history = system, history or HistoryManager(tokenizer.count)
        self._cache = cache
        self.observations: list[Observation] = []
        # Of the latest request, where a cache is simulated.
        self.history_scores: dict[str, float] = {}

    @property
    def messages(self) -> list[Message]:
        return [self._system.message, *(event.message for event in self._history.events)]

    def turn(self, said: PromptEntry, is_last: bool = True) -> TurnResult:
        history, account = self._history, self._account
        history.add(said)
        schemas = [tool.schema for tool in self._tools.values()]
        for step in count():
            try:
                prompt = history.prompt(account.item, "interpret" if step else "route")
                entries = [self._system, *prompt.entries]
                tokens = sum(account.prompt_tokens(entries, schemas).values())
                if limit := self._limits.reached(account, tokens):
                    return TurnResult(status="degraded", reason=limit)
                more = self._measure(prompt, tokens)
                reply = account.complete(entries, schemas, is_last=is_last and not schemas, more=more)
            except Refused as refusal:
                return TurnResult(status="error", reason=account.meter.mask(str(refusal)))
            except CallFailed as failure:
                return TurnResult(status=failure.status, reason=str(failure))
            history.add(entry(reply))
            if not reply.calls:
                break
            for call in reply.calls:
                self.observations.append(seen := self._observe(call))
                history.add(entry(Message("tool", seen.text, call_id=call.id)))
        return TurnResult(reply.text)

    def _measure(self, prompt: Prompt, tokens: int) -> Row:
        """The ledger's columns for the history."""
        columns: Row = {"recalled": recalled_turns(self._history, prompt)}
        if self._cache is None:
            return columns
        fixed = tokens - sum(prompt.parts.values())
        shared = [tool.schema for tool in self._tools.values() if not tool.is_the_policys]
        plain = sum(self._account.prompt_tokens([self._system], shared).values())
        self.history_scores = history_scores(self._history, prompt, plain) | prefixed(
            {"prompt_tokens": tokens}
        )
        return columns | self._cache.split(tokens, fixed + prompt.shared)

    def _observe(self, call: ToolCall) -> Observation:
        if call.name in self._tools and self._tools[call.name].changes_files:
            return call_tool(call, self._tools)
        return Observation.restored(self._account.remember("tool", lambda: asdict(self._within_budget(call))))

    def _within_budget(self, call: ToolCall) -> Observation:
        seen = call_tool(call, self._tools)
        text = storable(seen.text)
        if TokenTruncator(text, self._tokenizer).cut(self._budget) == len(text):
            return replace(seen, text=text)
        room = max(0, (self._budget or 0) - self._tokenizer.count(f"\n{_CUT}"))
        kept = text[: TokenTruncator(text, self._tokenizer).cut(room)].removesuffix("\n")
        return replace(seen, text=f"{kept}\n{_CUT}", measures={**seen.measures, "truncated": 1.0})
