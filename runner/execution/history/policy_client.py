"""A conversation's policy, as the launcher reaches it in the arm's process."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from runner.contract import Asking, Event, Selection
from runner.errors import CallFailed
from runner.execution.agent.tools import AgentTool, Observation, built_in_tool, unique_tool_name
from runner.execution.arm import Arm


class PolicyClient:
    def __init__(self, arm: Arm, key: str) -> None:
        self._arm, self._key = arm, key
        # How much of the log the arm's process has been told, and which process that was.
        self._told, self._life = 0, arm.starts
        self.can_read = "read" in arm.methods
        self.elapsed_ms, self.selections = 0.0, 0

    def select(self, item: str | None, log: Sequence[Event | None], asking: Asking) -> Selection:
        """None in the log starts a conversation. Any model that the policy asks is charged to `item`."""
        with self._arm.on_behalf_of(item):
            self._arm.revive()
            news = log[self._told if self._life == self._arm.starts else 0 :]
            self._told, self._life = len(log), self._arm.starts
            found, elapsed_ms = self._arm.ask("history.select", self._key, news, asking)
        self.elapsed_ms += elapsed_ms
        self.selections += 1
        return cast(Selection, found)

    def read(self, item: str, handle: str) -> str:
        with self._arm.on_behalf_of(item):
            return str(self._arm.ask("history.read", self._key, handle)[0])

    def close(self) -> None:
        with self._arm.on_behalf_of(None), suppress(CallFailed):
            if self._told:
                self._arm.ask("history.end", self._key)


def read_back(policy: PolicyClient, item: str, taken: Sequence[str]) -> AgentTool:
    def run(handle: str) -> Observation:
        try:
            return Observation(policy.read(item, handle))
        except CallFailed as failure:
            return Observation("error: it cannot be read", trouble=f"the history policy: {failure}")

    tool = built_in_tool("read_back", run, is_the_policys=True)
    return replace(tool, schema=replace(tool.schema, name=unique_tool_name("read_back", taken)))
