import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.contract import Message
from runner.errors import InputError
from runner.evaluation.scoring.probes import answers, probe_scores, states
from runner.trajectories.conversation_files import read_conversations
from runner.trajectories.generator import generate
from runner.trajectories.trajectory import Probe
from support import dataset, jsonl, write


def events(*texts):
    return [{"id": f"e{n}", "role": "user", "text": text} for n, text in enumerate(texts, 1)]


PORTS = {
    "id": "c1",
    "events": events("Deploy on port 8080.", "Change of plan: 9090.", *(f"Chore {n}?" for n in "abcdef")),
    "probes": [
        {"query": "Which port?", "gold": ["e2"], "revoked": ["e1"], "answer": "9090"},
        {"query": "Which port?", "gold": "e1", "after": "e1"},
    ],
}
FIRST = """\
from runner.contract import Kept, Selection

class First:
    def start(self, services):
        self.events = []
    def add(self, event):
        self.events.append(event)
    def select(self, asking):
        return Selection([Kept(self.events[0].id)], facts={"seen": len(self.events)})
"""


def read(*rows):
    return read_conversations([write(".", {"c.jsonl": jsonl(*rows)}) / "c.jsonl"])


def test_generated_conversations_are_fair_and_varied():
    made = [generate(0, number, "") for number in range(1, 41)]
    assert made[0] == generate(0, 1, "") != generate(1, 1, "")
    for dialogue in made:
        texts = {said.id: said.message.text for said in dialogue.events}
        openers = [n for n, said in enumerate(dialogue.events) if said.message.role == "user"]
        assert len(openers) == 20
        for probe in (stop.probe for stop in dialogue.scoring_points):
            assert list(texts).index(probe.gold[0]) < openers[-6]
            assert not probe.answer or (
                probe.answer in texts[probe.gold[0]] and probe.answer not in probe.query
            )
            assert all(any(old in texts[name] for old in probe.outdated) for name in probe.revoked)
    probes = [stop.probe for dialogue in made for stop in dialogue.scoring_points]
    assert len({probe.query for probe in probes}) > 0.7 * len(probes)
    assert {(bool(p.revoked), bool(p.answer)) for p in probes} == {(False, True), (True, True), (True, False)}


def test_the_graph_keeps_what_a_window_loses_and_the_report_shows_both_changes(cli):
    done = cli(
        "run", "context_takeover", "history=full,window,graph", "task.conversations=8", "tokenizer=chars4"
    )
    full, window, graph = cli.sql("FROM summary")
    assert (full["evidence"], full["revoked"], window["evidence"], window["revoked"]) == (1, 0, 0, 0)
    assert graph["evidence"] > 0.9
    assert max(graph["last_turn_tokens"], window["last_turn_tokens"]) < 0.25 * full["last_turn_tokens"]
    assert cli.column("SELECT verdict FROM verdicts")[0] == "quality_loss"
    assert "last turn's first request  all first requests" in done.out
    last = cli.column(
        "SELECT avg(first_request_tokens) FROM turns WHERE turn = 20 GROUP BY point ORDER BY point"
    )
    assert last == [row["last_turn_tokens"] for row in (full, window, graph)]
    assert cli.column("SELECT DISTINCT history FROM turns WHERE turn = 20 AND recalled[1] < 15") == ["graph"]
    assert "Context growth by turn" in cli("report", "--format", "html").out
    assert (cli("export", "--out", "a.json").code, cli("verify", "a.json").code) == (0, 0)


def test_a_users_conversations_and_policy(cli):
    write(
        ".", {"c.jsonl": jsonl(PORTS), "first.py": FIRST, "conf/history/first.yaml": "_target_: first.First"}
    )
    cli.sweep("task=conversation", "task.path=c.jsonl", "history=full,first,recall")
    rows = cli.sql("SELECT evidence, revoked FROM results")
    early = {"evidence": 1, "revoked": None}
    assert rows == [early, {"evidence": 1, "revoked": 0}, *[early, {"evidence": 0, "revoked": 1}] * 2]
    # The first probe was asked before the later events had reached the policy.
    assert cli.column("SELECT facts['seen'] FROM histories WHERE history = 'first'") == [8, 1]


def test_a_live_model_answers_and_only_what_is_sent_is_billed(cli, provider):
    def reply(body):
        text = json.dumps(body["messages"])
        return (
            '{"summary": "alpha", "triples": []}' if "triples" in text else "9090" * ("9090" in text) or "?"
        )

    provider.reply = reply
    replied = [
        row
        for event in PORTS["events"]
        for row in (event, {"id": event["id"] + "a", "role": "assistant", "text": "Ok."})
    ]
    write(".", {"c.jsonl": jsonl(PORTS | {"events": replied, "probes": PORTS["probes"][:1]})})
    live = (*provider.settings("openai"), "model.embedding=text-embedding-3-small", "cap.usd=1")
    cli.sweep(
        "task=conversation",
        "task.path=c.jsonl",
        "history=window,graph",
        "history.extract=model",
        "history.embed=true",
        *live,
    )
    assert cli.column("SELECT answer_accuracy FROM results") == [0, 1]
    window, graph = cli.sql("FROM bill")
    assert [(b["main_requests"], b["extract_requests"]) for b in (window, graph)] == [(9, 0), (9, 8)]
    assert graph["embed_requests"] > 0 < graph["est_cached_usd"]
    assert window["billed_total"] + graph["billed_total"] == provider.total("input", "read", "output")


def test_extraction_is_charged_without_a_key(cli):
    cli.sweep("task=conversation", "task.conversations=1", "history=graph", "history.extract=model")
    (bill,) = cli.sql("FROM bill")
    assert (bill["extract_requests"], bill["billed_total"]) == (20, None)
    assert bill["est_total"] == bill["est_main"] + bill["est_extract"] > bill["est_main"]
    assert cli.column("SELECT DISTINCT quarantined = 0 AND triples > 0 FROM histories") == [True]


def test_contextweavers_scenarios_with_schemas_charged_to_both_sides(cli):
    write(".", {"tools.json": json.dumps({"tools": [{"name": "t", "description": "d" * 400}]})})
    path = dataset("contextweaver/scenarios/stress_conversation.jsonl")
    cli.sweep("task=conversation", f"task.path={path}", "task.tools_path=tools.json", "history=full,budgeted")
    full, budgeted = cli.sql("FROM histories")
    assert full["events"] == full["included"] == budgeted["events"] == 147
    assert full["prompt_tokens"] == budgeted["plain_tokens"] > budgeted["prompt_tokens"]
    assert min(budgeted["artifacts"], budgeted["dropped_duplicate"], budgeted["compaction"]) >= 3
    assert cli.column("SELECT min(est_schemas) > 100 FROM requests") == [True]


OLD, NEW = "Use 8080.", "From today we deploy on port 9090, since the other one is taken. Here is the log."


@pytest.mark.parametrize(
    ("sent", "written", "evidence", "revoked"),
    [
        ({"old": OLD, "new": NEW}, "", 1, 0),
        ({"old": OLD}, "", 0, 1),
        ({}, "", 0, 0),
        ({}, "port: 8080", 0, 1),
        ({"old": OLD}, "port: 9090", 0, 0),
        ({}, NEW, 1, 0),
        ({"old": OLD, "new": NEW[:70]}, "", 0, 0),
        ({"old": "[withheld]"}, "", 0, 0),
    ],
)
def test_what_counts_as_evidence_and_as_revoked(sent, written, evidence, revoked):
    said = {"old": (0, Message("user", OLD)), "new": (1, Message("user", NEW))}
    scores = probe_scores(Probe("?", ["new"], ["old"], "9090", ["8080"]), said, sent, written)
    assert scores == {"evidence": evidence, "revoked": revoked}


def test_another_message_that_starts_alike_is_not_the_revoked_one():
    said = {"old": (0, Message("user", NEW)), "new": (1, Message("user", "Use 7070."))}
    assert probe_scores(Probe("?", ["new"], ["old"]), said, {"other": NEW[:70]}, "")["revoked"] == 0


def test_a_short_gold_is_not_found_by_chance_and_an_answer_may_not_hedge():
    assert probe_scores(Probe("?", ["e"]), {"e": (0, Message("user", "No"))}, {"x": "Now"}, "") == {
        "evidence": 0
    }
    probe = Probe("?", ["e"], [], "9090", ["8080"])
    assert [answers(reply, probe) for reply in ("It is 9090.", "8080, not 9090")] == [True, False]


def test_the_bill_is_the_whole_conversations_wherever_it_is_probed(cli):
    roles = ["user", "assistant", "tool", "assistant", "user", "assistant"]
    said = [{"role": role, "text": f"Words number {n}."} for n, role in enumerate(roles)]
    probes = [{"query": "q", "gold": "e1", "after": name} for name in ("e3", "e4")]
    write(".", {"c.jsonl": jsonl({"events": said}, {"events": said, "probes": probes})})
    cli.sweep("task=conversation", "task.path=c.jsonl")
    totals = "SELECT count(first_request_tokens) AS firsts, sum(est_tokens) FROM turns GROUP BY cluster"
    plain, probed = cli.sql(totals)
    assert (plain, plain["firsts"]) == (probed, 2)


def test_a_value_is_stated_as_a_whole():
    assert [states(text, "$2,500") for text in ("It is $2500.", "$2,500.75", "$2,5000")] == [
        True,
        False,
        False,
    ]


def test_a_result_without_a_call_gets_one_and_a_conversation_may_follow_another():
    first = {"id": "a", "events": [*events("Go."), {"role": "tool", "content": "port=1"}]}
    second = {
        "id": "b",
        "follows": "a",
        "events": events("Hi."),
        "probes": [{"query": "q", "gold": ["a/e2"]}],
    }
    (dialogue,) = read(first, second)
    _, call, result, hello = dialogue.events
    assert (call.message.calls[0].id, hello.id, hello.is_fresh) == (result.message.call_id, "b/e1", True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"probes": [{"query": "q", "gold": ["e22"]}]},
            "probe 1: 'gold': unknown event 'e22'; did you mean 'e2'",
        ),
        ({"probes": [{"query": "q", "gold": ["e2"], "after": "e1"}]}, "'e2' comes after the probe"),
        ({"probes": [{"query": "q"}]}, "needs 'query' and 'gold'"),
        ({"events": events("a") * 2}, "event 2: the id 'e1' is used twice"),
        ({"events": [{"role": "usr", "text": "a"}]}, "did you mean 'user'"),
        ({"probes": [{"query": "q", "gold": "e2", "revokes": "e1"}]}, "did you mean 'revoked'"),
        ({"events": []}, "needs 'events'"),
        ({"follows": "c0"}, "'follows' must name"),
    ],
)
def test_bad_conversations_name_their_place(change, cause):
    with pytest.raises(InputError, match=f"c.jsonl, line 1.*{cause}"):
        read(PORTS | change)


KEYS = st.sampled_from(
    ["id", "events", "probes", "role", "type", "text", "content", "query", "gold", "after", "follows"]
)
LEAVES = st.sampled_from([None, True, 1, "", "e1", "user", "tool", "tool_call", "system", "f(x)"])


@given(
    st.lists(st.recursive(LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v)), max_size=3)
)
def test_any_file_is_read_or_refused(rows):
    try:
        assert all(dialogue.scoring_points for dialogue in read(*rows))
    except InputError as error:
        assert "c.jsonl" in str(error)
