"""The requests that a given conversation would have cost under a policy. They are counted, and not sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from runner.contract import Message, ToolSchema
from runner.dialogues.dialogue import Dialogue, Request, Telling
from runner.history.cache import PrefixCache
from runner.history.keeper import Keeper, Prompt
from runner.history.measures import history_scores, prefixed, recalled_turns
from runner.history.survival import Survival
from runner.launch.arm import CallFailed
from runner.metering.ledger import CONTINUED, Row
from runner.metering.meter import Account
from runner.metering.prompts import Entry, entry


@dataclass
class Tally:
    """What one item has come to so far."""

    account: Account
    failure: CallFailed | None = None
    # Names that its actions needed, and that survived: from earlier history, and from the newest results.
    needed: list[int] = field(default_factory=lambda: [0, 0])
    survived: list[int] = field(default_factory=lambda: [0, 0])
    scores: dict[str, float] = field(default_factory=dict)
    # The provider's count and ours, over the requests for which the log has one.
    logged: int = 0
    counted: int = 0


class Teller:
    def __init__(
        self,
        dialogue: Dialogue,
        telling: Telling,
        keeper: Keeper,
        own_tools: Sequence[ToolSchema],
        cache: PrefixCache,
    ) -> None:
        self._dialogue, self._telling, self.keeper = dialogue, telling, keeper
        self.system = entry(Message("system", dialogue.system))
        self.tools = [*dialogue.tools, *own_tools]
        self._cache, self._hidden = cache, telling.overhead
        is_probed = any(stop.probe for stop in dialogue.stops)
        self._survival = None if is_probed else Survival(dialogue.system)
        self._told = 0
        # The latest turn that had a request, and who paid for its first.
        self._begun: tuple[int, Account | None] = -1, None
        self.last_turn_tokens: int | None = None

    def tell(self, until: int, tally: Tally) -> None:
        events, row, visible, logged = self._dialogue.events, None, 0, 0
        for place, said in enumerate(events[self._told : until], self._told):
            if said.is_fresh:
                self.keeper.begin()
                if self._survival:
                    self._survival.begin()
            if said.request:
                row, visible = self._request(place, said.request, tally), 0
                logged = (said.request.usage.output or 0) if said.request.usage else 0
            self.keeper.add(entry(said.message), said.id, said.sensitivity)
            if self._survival:
                self._survival.add(said.message)
            if row and said.message.role == "assistant":
                visible += self.keeper.events[-1].tokens
                # Only the log knows of hidden reasoning, which every policy pays for alike.
                row["est_output"] = max(visible, logged)
        self._told = max(self._told, until)

    def prompt(
        self, tally: Tally, phase: Literal["route", "interpret", "answer"], probe: Entry | None = None
    ) -> Prompt:
        try:
            prompt = self.keeper.prompt(tally.account.item, phase, probe)
        except CallFailed as failure:
            # Failing is no way to save: without its policy, an agent would send everything.
            tally.failure, prompt = tally.failure or failure, self.keeper.unabridged(probe)
        asked = sum(probe.tokens(tally.account.meter.count).values()) if probe else 0
        plain = sum(self._fixed(tally.account, self._dialogue.tools).values())
        sent = sum(self._fixed(tally.account, self.tools).values()) + sum(prompt.parts.values())
        tally.scores = history_scores(self.keeper, prompt, plain, asked) | prefixed({"prompt_tokens": sent})
        tally.scores["context_tokens"] = prompt.history_tokens
        return prompt

    def columns(self, account: Account, prompt: Prompt, request: Request | None = None) -> Row:
        fixed = sum(self._fixed(account, self.tools).values())
        cached = self._cache.split(fixed + sum(prompt.parts.values()), fixed + prompt.shared, request)
        return cached | {"recalled": recalled_turns(self.keeper, prompt)}

    def count(self, account: Account, prompt: Prompt, request: Request | None = None) -> Row:
        parts = {n: t + prompt.parts.get(n, 0) for n, t in self._fixed(account, self.tools).items()}
        more = {"messages": len(prompt.entries) + 1, "started": request and request.when}
        if request and request.model and not self._telling.priced_as:
            more["priced_as"] = request.model
        return account.replay(parts, more | self.columns(account, prompt, request))

    def _fixed(self, account: Account, tools: Sequence[ToolSchema]) -> dict[str, int]:
        parts = account.prompt_tokens([self.system], tools)
        return parts | {"system": parts["system"] + (self._hidden or 0)}

    def _request(self, place: int, request: Request, tally: Tally) -> Row:
        account, events = tally.account, self._dialogue.events
        is_first = not place or events[place - 1].message.role == "user"
        if self._begun[0] != self.keeper.turn:
            self._begun = self.keeper.turn, account
        account.turn = str(self.keeper.turn) + CONTINUED * (self._begun[1] is not account)
        if request.usage and request.usage.prompt:
            self._compare(request.usage.prompt, tally)
        prompt = self.prompt(tally, "route" if is_first else "interpret")
        if is_first:
            self.last_turn_tokens = int(tally.scores["history.prompt_tokens"])
        if self._survival:
            self._score_survival(place, prompt, self._survival, tally)
        return self.count(account, prompt, request)

    def _compare(self, logged: int, tally: Tally) -> None:
        def ours() -> int:
            return sum(self._fixed(tally.account, self._dialogue.tools).values()) + self.keeper.plain_tokens

        if self._hidden is None:
            self._hidden = max(0, logged - ours())
        tally.logged, tally.counted = tally.logged + logged, tally.counted + ours()

    def _score_survival(self, place: int, prompt: Prompt, survival: Survival, tally: Tally) -> None:
        events, end = self._dialogue.events, place + 1
        while end < len(events) and events[end].message.role == "assistant" and not events[end].request:
            end += 1
        context = [said.message for said in prompt.entries] if prompt.selection else None
        for kind, names in enumerate(survival.needed(said.message for said in events[place:end])):
            tally.needed[kind] += len(names)
            # A whole history holds all that history supplied.
            tally.survived[kind] += len(names) if context is None else survival.survivors(names, context)
