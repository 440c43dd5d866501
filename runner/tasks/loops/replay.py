"""The converse loop where the conversation is given: each policy is told the same events, in order."""

from collections.abc import Iterator

from runner.contract import Hit, Kept, Message, Refused, Status
from runner.errors import CallFailed
from runner.evaluation.items import Item
from runner.evaluation.scoring.probes import is_correct_answer, probe_scores
from runner.execution.agent.tools import call_tool
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.history.manager import RULE_VIOLATION, HistoryManager, Prompt
from runner.execution.history.measures import prefixed, without_custom_facts
from runner.execution.history.policy_client import PolicyClient, read_back_tool
from runner.execution.history.prefix_cache import PrefixCache
from runner.execution.history.replayer import ReplayTotals, TrajectoryReplayer
from runner.execution.loop import Loop
from runner.models.metering.prompts import entry, text_with_calls
from runner.models.tool_schemas import built_in_schemas
from runner.store.rows import Result
from runner.trajectories.trajectory import Probe, Trajectory

_QUALITIES = ("evidence", "survival", "answer_accuracy")
# Requests for one answer, where the model may first read stored results back.
_ROUNDS = 4
_NO_TOOLS = "error: answer from the conversation so far"


def run_replay(cell: Cell, arm: Arm) -> Iterator[Result]:
    meter, replay_settings, items = (
        arm.meter,
        cell.dataset.replay_settings,
        {i.id: i for i in cell.dataset.items},
    )
    assert meter and replay_settings
    for trajectory in cell.dataset.trajectories:
        policy = PolicyClient(arm, trajectory.id) if cell.history else None
        history = HistoryManager(cell.tokenizer.count, cell.settings.budget, policy)
        own = [built_in_schemas()["read_back"]] * bool(policy and policy.can_read)
        replayer = TrajectoryReplayer(
            trajectory,
            replay_settings,
            history,
            own,
            PrefixCache(replay_settings, cell.settings.prompt_cache),
        )
        for scoring_point in trajectory.scoring_points:
            arm.check()
            totals, item = ReplayTotals(meter.account(scoring_point.item)), items[scoring_point.item]
            clock = (policy.elapsed_ms, policy.selections) if policy else (0, 0)
            replayer.replay_until(scoring_point.after, totals)
            hits, context = list[Hit](), ""
            if scoring_point.probe:
                hits, context = _probe(scoring_point.probe, trajectory, replayer, totals, cell)
            elif not replay_settings.is_private:
                replayer.prompt(totals, "answer")
            if policy and policy.selections > clock[1]:
                totals.scores["latency_ms"] = (policy.elapsed_ms - clock[0]) / (policy.selections - clock[1])
            if replayer.last_turn_tokens is not None:
                totals.scores["last_turn_tokens"] = replayer.last_turn_tokens
            if scoring_point is trajectory.scoring_points[-1]:
                # The last item pays for what follows it too, so that the bill is the whole conversation's.
                replayer.replay_until(len(trajectory.events), rest := ReplayTotals(totals.account))
                totals.failure = totals.failure or rest.failure
            yield _result(item, totals, hits, context, replay_settings.is_private)
        if policy:
            policy.close()


def _result(item: Item, totals: ReplayTotals, hits: list[Hit], text: str, is_private: bool) -> Result:
    scores = without_custom_facts(totals.scores) if is_private else totals.scores
    for name, needed, survived in zip(
        ("survival", "history.newest_survival"), totals.needed, totals.survived, strict=True
    ):
        scores |= {name: survived / needed} if needed else {}
    if totals.logged:
        scores |= prefixed({"logged_tokens": totals.logged, "counted_tokens": totals.counted})
    if totals.failure is None:
        return Result(item, "ok", None, hits, text, scores)
    status: Status = totals.failure.status
    reason = str(totals.failure)
    # An exception's message may quote the transcript.
    reason = reason.partition(":")[0] if is_private and not reason.startswith(RULE_VIOLATION) else reason
    return Result(item, status, reason, [], "", scores | dict.fromkeys(scores.keys() & _QUALITIES, 0.0))


def _probe(
    probe: Probe, trajectory: Trajectory, replayer: TrajectoryReplayer, totals: ReplayTotals, cell: Cell
) -> tuple[list[Hit], str]:
    history, account = replayer.history, totals.account
    account.turn = "probe"
    prompt = replayer.prompt(totals, "answer", entry(Message("user", probe.query)))
    chosen, events = (
        prompt.selection,
        {said.id: (n, said.message) for n, said in enumerate(trajectory.events)},
    )
    kept = (
        chosen.kept
        if chosen
        else [Kept(e.id) for e in history.events[len(history.events) - history.current_event_count :]]
    )
    sent = {k.id: text_with_calls(k.message or events[k.id][1]) for k in kept}
    notes = chosen.notes if chosen else ""
    totals.scores |= probe_scores(
        probe, events, sent, "\n".join([notes, *(sent[k.id] for k in kept if k.message)])
    )
    totals.scores["last_turn_tokens"] = totals.scores["history.prompt_tokens"]
    hits, context = [Hit(k.id, via=k.via) for k in kept], "\n".join(filter(None, [*sent.values(), notes]))
    totals.scores["query_tokens"] = cell.tokenizer.count(probe.query)
    if probe.answer is None or not cell.answers_probes:
        replayer.count(account, prompt)
        return hits, context
    totals.scores["answer_accuracy"] = 0
    try:
        totals.scores["answer_accuracy"] = float(is_correct_answer(_answer(prompt, replayer, totals), probe))
    except Refused as refusal:
        totals.failure = CallFailed("error", account.meter.mask(str(refusal)), 0)
    return hits, context


def _answer(prompt: Prompt, replayer: TrajectoryReplayer, totals: ReplayTotals) -> str:
    account, policy, entries = totals.account, replayer.history.policy, [replayer.system, *prompt.entries]
    tools = (
        {"read_back": read_back_tool(policy, account.item or "", [])} if policy and policy.can_read else {}
    )
    more = replayer.columns(account, prompt)
    for _ in range(_ROUNDS):
        reply = account.complete(entries, replayer.tools, more=more)
        if not reply.calls:
            break
        results = [
            Message("tool", call_tool(c, tools).text if c.name in tools else _NO_TOOLS, call_id=c.id)
            for c in reply.calls
        ]
        entries, more = [*entries, *map(entry, (reply, *results))], {}
    return reply.text


REPLAY_LOOP = Loop(run_replay, uses_model=True, uses_corpus=False)
