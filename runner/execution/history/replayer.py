"""The requests that a given conversation would have cost under a policy. They are counted, and not sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from runner.contract import Message, ToolSchema
from runner.errors import CallFailed
from runner.execution.history.manager import HistoryManager, Prompt
from runner.execution.history.measures import history_scores, prefixed, recalled_turns
from runner.execution.history.prefix_cache import PrefixCache
from runner.execution.history.survival import Survival
from runner.models.metering.ledger import CONTINUED, Row
from runner.models.metering.meter import Account
from runner.models.metering.prompts import PromptEntry, entry
from runner.trajectories.trajectory import LoggedRequest, ReplaySettings, Trajectory


@dataclass
class ReplayTotals:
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


class TrajectoryReplayer:
    def __init__(
        self,
        trajectory: Trajectory,
        replay_settings: ReplaySettings,
        history: HistoryManager,
        own_tools: Sequence[ToolSchema],
        cache: PrefixCache,
    ) -> None:
        self._dialogue, self._replay_settings, self.history = trajectory, replay_settings, history
        self.system = entry(Message("system", trajectory.system))
        self.tools = [*trajectory.tools, *own_tools]
        self._cache, self._hidden = cache, replay_settings.overhead
        is_probed = any(stop.probe for stop in trajectory.scoring_points)
        self._survival = None if is_probed else Survival(trajectory.system)
        self._told = 0
        # The latest turn that had a request, and who paid for its first.
        self._begun: tuple[int, Account | None] = -1, None
        self.last_turn_tokens: int | None = None

    def tell(self, until: int, totals: ReplayTotals) -> None:
        events, row, visible, logged = self._dialogue.events, None, 0, 0
        for place, said in enumerate(events[self._told : until], self._told):
            if said.is_fresh:
                self.history.begin()
                if self._survival:
                    self._survival.begin()
            if said.request:
                row, visible = self._request(place, said.request, totals), 0
                logged = (said.request.usage.output or 0) if said.request.usage else 0
            self.history.add(entry(said.message), said.id, said.sensitivity)
            if self._survival:
                self._survival.add(said.message)
            if row and said.message.role == "assistant":
                visible += self.history.events[-1].tokens
                # Only the log knows of hidden reasoning, which every policy pays for alike.
                row["est_output"] = max(visible, logged)
        self._told = max(self._told, until)

    def prompt(
        self,
        totals: ReplayTotals,
        phase: Literal["route", "interpret", "answer"],
        probe: PromptEntry | None = None,
    ) -> Prompt:
        try:
            prompt = self.history.prompt(totals.account.item, phase, probe)
        except CallFailed as failure:
            # Failing is no way to save: without its policy, an agent would send everything.
            totals.failure, prompt = totals.failure or failure, self.history.unabridged(probe)
        asked = sum(probe.tokens(totals.account.meter.count).values()) if probe else 0
        plain = sum(self._fixed(totals.account, self._dialogue.tools).values())
        sent = sum(self._fixed(totals.account, self.tools).values()) + sum(prompt.parts.values())
        totals.scores = history_scores(self.history, prompt, plain, asked) | prefixed({"prompt_tokens": sent})
        totals.scores["context_tokens"] = prompt.history_tokens
        return prompt

    def columns(self, account: Account, prompt: Prompt, request: LoggedRequest | None = None) -> Row:
        fixed = sum(self._fixed(account, self.tools).values())
        cached = self._cache.split(fixed + sum(prompt.parts.values()), fixed + prompt.shared, request)
        return cached | {"recalled": recalled_turns(self.history, prompt)}

    def count(self, account: Account, prompt: Prompt, request: LoggedRequest | None = None) -> Row:
        parts = {n: t + prompt.parts.get(n, 0) for n, t in self._fixed(account, self.tools).items()}
        more = {"messages": len(prompt.entries) + 1, "started": request and request.when}
        if request and request.model and not self._replay_settings.priced_as:
            more["priced_as"] = request.model
        return account.replay(parts, more | self.columns(account, prompt, request))

    def _fixed(self, account: Account, tools: Sequence[ToolSchema]) -> dict[str, int]:
        parts = account.prompt_tokens([self.system], tools)
        return parts | {"system": parts["system"] + (self._hidden or 0)}

    def _request(self, place: int, request: LoggedRequest, totals: ReplayTotals) -> Row:
        account, events = totals.account, self._dialogue.events
        is_first = not place or events[place - 1].message.role == "user"
        if self._begun[0] != self.history.turn:
            self._begun = self.history.turn, account
        account.turn = str(self.history.turn) + CONTINUED * (self._begun[1] is not account)
        if request.usage and request.usage.prompt:
            self._compare(request.usage.prompt, totals)
        prompt = self.prompt(totals, "route" if is_first else "interpret")
        if is_first:
            self.last_turn_tokens = int(totals.scores["history.prompt_tokens"])
        if self._survival:
            self._score_survival(place, prompt, self._survival, totals)
        return self.count(account, prompt, request)

    def _compare(self, logged: int, totals: ReplayTotals) -> None:
        def ours() -> int:
            return sum(self._fixed(totals.account, self._dialogue.tools).values()) + self.history.plain_tokens

        if self._hidden is None:
            self._hidden = max(0, logged - ours())
        totals.logged, totals.counted = totals.logged + logged, totals.counted + ours()

    def _score_survival(self, place: int, prompt: Prompt, survival: Survival, totals: ReplayTotals) -> None:
        events, end = self._dialogue.events, place + 1
        while end < len(events) and events[end].message.role == "assistant" and not events[end].request:
            end += 1
        context = [said.message for said in prompt.entries] if prompt.selection else None
        for kind, names in enumerate(survival.needed(said.message for said in events[place:end])):
            totals.needed[kind] += len(names)
            # A whole history holds all that history supplied.
            totals.survived[kind] += len(names) if context is None else survival.survivors(names, context)
