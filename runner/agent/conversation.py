"""The conversation loop: ask the model, run its calls, and go on until it answers or meets a limit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count

from runner.agent.limits import Limits
from runner.agent.tools import Observation, Tool, use
from runner.contract import Message, Refused, Status, ToolCall
from runner.history.cache import PrefixCache
from runner.history.keeper import Keeper, Prompt
from runner.history.measures import history_scores, prefixed, recalled_turns
from runner.launch.arm import CallFailed
from runner.metering.budget import Ruler
from runner.metering.ledger import Row
from runner.metering.meter import Account
from runner.metering.prompts import Entry, entry
from runner.metering.tokenizer import Tokenizer
from runner.reading.text import storable

_CUT = "[cut to fit; ask for less]\n"


@dataclass(frozen=True)
class Ending:
    answer: str = ""
    status: Status = "ok"
    reason: str | None = None


class Conversation:
    def __init__(
        self,
        account: Account,
        system: Entry,
        tools: Sequence[Tool],
        limits: Limits,
        tokenizer: Tokenizer,
        budget: int | None,
        keeper: Keeper | None = None,
        cache: PrefixCache | None = None,
    ) -> None:
        self._account, self._limits, self._tokenizer, self._budget = account, limits, tokenizer, budget
        self._tools = {tool.schema.name: tool for tool in tools}
        self._system, self._keeper = system, keeper or Keeper(tokenizer.count)
        self._cache = cache
        self.observations: list[Observation] = []
        # Of the latest request, where a cache is simulated.
        self.history_scores: dict[str, float] = {}

    @property
    def messages(self) -> list[Message]:
        return [self._system.message, *(event.message for event in self._keeper.events)]

    def turn(self, said: Entry, is_last: bool = True) -> Ending:
        keeper, account = self._keeper, self._account
        keeper.add(said)
        schemas = [tool.schema for tool in self._tools.values()]
        for step in count():
            try:
                prompt = keeper.prompt(account.item, "interpret" if step else "route")
                entries = [self._system, *prompt.entries]
                tokens = sum(account.prompt_tokens(entries, schemas).values())
                if limit := self._limits.reached(account, tokens):
                    return Ending(status="degraded", reason=limit)
                more = self._measure(prompt, tokens)
                reply = account.complete(entries, schemas, is_last=is_last and not schemas, more=more)
            except Refused as refusal:
                return Ending(status="error", reason=account.meter.mask(str(refusal)))
            except CallFailed as failure:
                return Ending(status=failure.status, reason=str(failure))
            keeper.add(entry(reply))
            if not reply.calls:
                break
            for call in reply.calls:
                self.observations.append(seen := self._observe(call))
                keeper.add(entry(Message("tool", seen.text, call_id=call.id)))
        return Ending(reply.text)

    def _measure(self, prompt: Prompt, tokens: int) -> Row:
        """The ledger's columns for the history."""
        columns: Row = {"recalled": recalled_turns(self._keeper, prompt)}
        if self._cache is None:
            return columns
        fixed = tokens - sum(prompt.parts.values())
        shared = [tool.schema for tool in self._tools.values() if not tool.is_the_policys]
        plain = sum(self._account.prompt_tokens([self._system], shared).values())
        self.history_scores = history_scores(self._keeper, prompt, plain) | prefixed(
            {"prompt_tokens": tokens}
        )
        return columns | self._cache.split(tokens, fixed + prompt.shared)

    def _observe(self, call: ToolCall) -> Observation:
        if call.name in self._tools and self._tools[call.name].changes_files:
            return use(call, self._tools)
        return Observation.restored(self._account.remember("tool", lambda: asdict(self._within_budget(call))))

    def _within_budget(self, call: ToolCall) -> Observation:
        seen = use(call, self._tools)
        text = storable(seen.text)
        if Ruler(text, self._tokenizer).cut(self._budget) == len(text):
            return replace(seen, text=text)
        room = max(0, (self._budget or 0) - self._tokenizer.count(f"\n{_CUT}"))
        kept = text[: Ruler(text, self._tokenizer).cut(room)].removesuffix("\n")
        return replace(seen, text=f"{kept}\n{_CUT}", measures={**seen.measures, "truncated": 1.0})
