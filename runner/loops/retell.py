"""The converse loop where the conversation is given: each policy is told the same events, in order."""

from collections.abc import Iterator

from runner.agent.tools import schemas, use
from runner.contract import Hit, Kept, Message, Refused, Status
from runner.dialogues.dialogue import Dialogue, Probe
from runner.history.cache import PrefixCache
from runner.history.keeper import BROKEN, Keeper, Prompt
from runner.history.measures import prefixed, without_own_facts
from runner.history.policy import Policy, read_back
from runner.history.teller import Tally, Teller
from runner.launch.arm import Arm, CallFailed
from runner.metering.prompts import entry
from runner.planning.cell import Cell
from runner.scoring.probes import answers, probe_scores, whole_text
from runner.store.rows import Result
from runner.tasks.items import Item

_QUALITIES = ("evidence", "survival", "answer_accuracy")
# Requests for one answer, where the model may first read stored results back.
_ROUNDS = 4
_NO_TOOLS = "error: answer from the conversation so far"


def retell(cell: Cell, arm: Arm) -> Iterator[Result]:
    meter, telling, items = arm.meter, cell.questions.telling, {i.id: i for i in cell.questions.items}
    assert meter and telling
    for dialogue in cell.questions.dialogues:
        policy = Policy(arm, dialogue.id) if cell.history else None
        keeper = Keeper(cell.tokenizer.count, cell.settings.budget, policy)
        own = [schemas()["read_back"]] * bool(policy and policy.can_read)
        teller = Teller(dialogue, telling, keeper, own, PrefixCache(telling, cell.settings.prompt_cache))
        for stop in dialogue.stops:
            arm.check()
            tally, item = Tally(meter.account(stop.item)), items[stop.item]
            clock = (policy.elapsed_ms, policy.selections) if policy else (0, 0)
            teller.tell(stop.after, tally)
            hits, context = list[Hit](), ""
            if stop.probe:
                hits, context = _probe(stop.probe, dialogue, teller, tally, cell)
            elif not telling.is_private:
                teller.prompt(tally, "answer")
            if policy and policy.selections > clock[1]:
                tally.scores["latency_ms"] = (policy.elapsed_ms - clock[0]) / (policy.selections - clock[1])
            if teller.last_turn_tokens is not None:
                tally.scores["last_turn_tokens"] = teller.last_turn_tokens
            if stop is dialogue.stops[-1]:
                # The last item pays for what follows it too, so that the bill is the whole conversation's.
                teller.tell(len(dialogue.events), rest := Tally(tally.account))
                tally.failure = tally.failure or rest.failure
            yield _result(item, tally, hits, context, telling.is_private)
        if policy:
            policy.close()


def _result(item: Item, tally: Tally, hits: list[Hit], text: str, is_private: bool) -> Result:
    scores = without_own_facts(tally.scores) if is_private else tally.scores
    for name, needed, survived in zip(
        ("survival", "history.newest_survival"), tally.needed, tally.survived, strict=True
    ):
        scores |= {name: survived / needed} if needed else {}
    if tally.logged:
        scores |= prefixed({"logged_tokens": tally.logged, "counted_tokens": tally.counted})
    if tally.failure is None:
        return Result(item, "ok", None, hits, text, scores)
    status: Status = tally.failure.status
    reason = str(tally.failure)
    # An exception's message may quote the transcript.
    reason = reason.partition(":")[0] if is_private and not reason.startswith(BROKEN) else reason
    return Result(item, status, reason, [], "", scores | dict.fromkeys(scores.keys() & _QUALITIES, 0.0))


def _probe(
    probe: Probe, dialogue: Dialogue, teller: Teller, tally: Tally, cell: Cell
) -> tuple[list[Hit], str]:
    keeper, account = teller.keeper, tally.account
    account.turn = "probe"
    prompt = teller.prompt(tally, "answer", entry(Message("user", probe.query)))
    chosen, events = prompt.selection, {said.id: (n, said.message) for n, said in enumerate(dialogue.events)}
    kept = (
        chosen.kept if chosen else [Kept(e.id) for e in keeper.events[len(keeper.events) - keeper.present :]]
    )
    sent = {k.id: whole_text(k.message or events[k.id][1]) for k in kept}
    notes = chosen.notes if chosen else ""
    tally.scores |= probe_scores(
        probe, events, sent, "\n".join([notes, *(sent[k.id] for k in kept if k.message)])
    )
    tally.scores["last_turn_tokens"] = tally.scores["history.prompt_tokens"]
    hits, context = [Hit(k.id, via=k.via) for k in kept], "\n".join(filter(None, [*sent.values(), notes]))
    tally.scores["query_tokens"] = cell.tokenizer.count(probe.query)
    if probe.answer is None or not cell.answers_probes:
        teller.count(account, prompt)
        return hits, context
    tally.scores["answer_accuracy"] = 0
    try:
        tally.scores["answer_accuracy"] = float(answers(_answer(prompt, teller, tally), probe))
    except Refused as refusal:
        tally.failure = CallFailed("error", account.meter.mask(str(refusal)), 0)
    return hits, context


def _answer(prompt: Prompt, teller: Teller, tally: Tally) -> str:
    account, policy, entries = tally.account, teller.keeper.policy, [teller.system, *prompt.entries]
    tools = {"read_back": read_back(policy, account.item or "", [])} if policy and policy.can_read else {}
    more = teller.columns(account, prompt)
    for _ in range(_ROUNDS):
        reply = account.complete(entries, teller.tools, more=more)
        if not reply.calls:
            break
        results = [
            Message("tool", use(c, tools).text if c.name in tools else _NO_TOOLS, call_id=c.id)
            for c in reply.calls
        ]
        entries, more = [*entries, *map(entry, (reply, *results))], {}
    return reply.text
