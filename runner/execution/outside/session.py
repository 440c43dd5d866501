"""Runs an outside agent on one item, in a checkout, with its model requests sent through a tap."""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from runner.contract import FAILURES, Message
from runner.errors import CellFailed, one_line
from runner.evaluation.items import Item
from runner.execution.agent.agent_task import agent_task_of
from runner.execution.agent.checkout import Checkout, CommandResult, agent_checkout
from runner.execution.agent.conversation import TurnResult
from runner.execution.agent.delivery import Delivery
from runner.execution.agent.tools import Observation
from runner.execution.agent.workspace import Workspace
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.outside.agent import OutsideAgent
from runner.execution.outside.listener import AgentListener, ConversationRecord
from runner.execution.outside.setup import AgentSetup
from runner.execution.outside.tool_results import json_field_texts
from runner.execution.proxy.limiter import ProxyLimiter
from runner.execution.proxy.server import tap
from runner.models.metering.meter import Account
from runner.models.metering.prompts import PromptEntry
from runner.store.agent_files import item_folder, save_agent_file


@contextmanager
def outside_session(
    cell: Cell, arm: Arm, account: Account, item: Item, workspace: Workspace
) -> Iterator["Session"]:
    with agent_checkout(workspace) as checkout:
        session = Session(cell, arm, account, item, workspace, checkout)
        try:
            yield session
        finally:
            # A run that stopped the cell is kept too, since its log says why.
            session.save_files()


class Session:
    messages: Sequence[Message] = ()

    def __init__(
        self,
        cell: Cell,
        arm: Arm,
        account: Account,
        item: Item,
        workspace: Workspace,
        checkout: Checkout,
    ) -> None:
        agent_task = agent_task_of(cell.dataset)
        assert agent_task
        self._agent: OutsideAgent = cell.toolset
        self._server = cell.mcp_server
        self._mask = arm.mask
        self._folder = arm.agent_folder and item_folder(arm.agent_folder, item.id)
        self._account = account
        self._system = agent_task.system_prompt(cell.settings.k)
        self._workspace = workspace
        self._limits = agent_task.limits
        self._is_judged_by_tests = agent_task.runs_code
        self._checkout = checkout
        self._setup = AgentSetup(self._agent, self._server, checkout, agent_task.python_path(item))
        self._record = ConversationRecord(arm.compressor, self._agent)
        self._seen_results: set[tuple[str | None, str]] = set()
        # What the agent printed in each turn.
        self._outputs: list[CommandResult] = []
        self.observations: list[Observation] = []
        self.delivery = Delivery()

    def turn(self, user_entry: PromptEntry, is_last: bool = True) -> TurnResult:
        parts = [user_entry.message.text]
        if not self._outputs:
            self._setup.index(self._account.meter.check)
            if self._server:
                self._checkout.ignore_new_files()
            has_own_place = self._agent.has_placeholder("instructions")
            parts = [self._system, "" if has_own_place else self._agent.instructions_text, *parts]
        limiter = ProxyLimiter(self._account, self._limits, secrets.token_hex(24))
        result = self._run_turn("\n\n".join(filter(None, parts)), limiter)
        if limiter.requests:
            self.delivery.add_request([user_entry])
        self._record_observations(limiter)
        has_edits = self._copy_edits_to_workspace()
        if result.status in FAILURES and has_edits and limiter.requests and self._is_judged_by_tests:
            # A fix is a fix, even if the agent then hangs or crashes.
            return TurnResult(status="degraded", reason=result.reason)
        if result.status == "ok" and self._record.compressor_problem:
            return TurnResult(result.answer, "degraded", self._record.compressor_problem)
        return result

    @property
    def scores(self) -> dict[str, float]:
        """Whether the tool under test was called, if there is one, and what the compressor did."""
        scores: dict[str, float] = dict(self._record.compressor_scores)
        adopted = self._agent.adopted(self._record.calls, self._server)
        if adopted is not None:
            scores["adopted"] = float(adopted)
        return scores

    def _run_turn(self, prompt: str, limiter: ProxyLimiter) -> TurnResult:
        meter = self._account.meter
        model = meter.model_handle
        listener = AgentListener(limiter, self._record, self._server.tool_prefix if self._server else None)
        with tap(model.model.url, listener) as url:
            values = {"prompt": prompt, "url": url, "key": limiter.password, "model": model.name}
            launch = self._setup.launch(not self._outputs, values | {"provider": model.provider})
            process = self._checkout.run(
                launch.argv,
                self._agent.timeout,
                listener.check,
                launch.environment,
                launch.stdin,
                separate_stderr=True,
            )
        self._outputs.append(process)
        listener.raise_failure()
        limiter.finish(has_succeeded=process.code == 0)
        output_tail = meter.mask(one_line(process.errors or process.output))[-400:]
        if self._server and not listener.saw_server and not limiter.limit_reached:
            raise CellFailed(
                f"the agent was offered no tool of the MCP server {self._server.name}; check it with"
                f" `doctor`. The agent printed: {output_tail}"
            )
        if limiter.limit_reached:
            return TurnResult(status="degraded", reason=limiter.limit_reached)
        if process.code is None:
            return TurnResult(status="timeout", reason=f"the agent did not end in {self._agent.timeout:g} s")
        if process.code:
            cause = f"exited with code {process.code}"
        elif not limiter.requests:
            cause = "sent no request through the tap, so its cost is unknown"
        else:
            return TurnResult(meter.mask(process.output))
        return TurnResult(status="error", reason=f"the agent {cause}: {output_tail}")

    def _record_observations(self, limiter: ProxyLimiter) -> None:
        for call_id, text in limiter.tool_results:
            if (call_id, text) in self._seen_results:
                continue
            self._seen_results.add((call_id, text))
            call = self._checkout.anonymised(limiter.tool_calls.get(call_id, ""))
            result = "\n".join(json_field_texts(text, self._agent.json_fields or ()))
            result = self._checkout.anonymised(result)
            self.delivery.add(result, call_id, call)
            documents = self._workspace.mentioned_documents(f"{call} {result}")
            self.observations.append(Observation(result, documents))

    def _copy_edits_to_workspace(self) -> bool:
        """Returns whether there are any. Edits to protected files stay in the checkout."""
        changes = self._checkout.changes()
        edits = {path: text for path, text in changes.items() if not self._workspace.is_protected(path)}
        if edits:
            self._workspace.put(edits)
        return bool(edits)

    def save_files(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        home = self._checkout.home
        texts = {
            "patch.diff": self._checkout.patch(),
            "output.txt": "".join(f"{process.output}{process.errors}" for process in self._outputs),
        }
        for glob in self._agent.logs or ():
            # A log keeps its place below the glob's fixed folders, which links a subagent to its parent.
            start = home / glob.partition("*")[0].rpartition("/")[0]
            for path in sorted(home.glob(glob)):
                if path.is_file() and not path.is_symlink():
                    texts[f"log/{path.relative_to(start)}"] = path.read_text("utf-8", "replace")
        for name, text in texts.items():
            self.keep(name, text)

    def keep(self, name: str, text: str) -> None:
        if self._folder:
            save_agent_file(self._folder, name, self._mask.secrets(text))
