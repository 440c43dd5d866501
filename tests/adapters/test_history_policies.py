"""The policies in this process, behind the real keeper."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.adapters.history import recall
from runner.adapters.history.budgeted import Budgeted
from runner.adapters.history.graph.policy import GraphMemory
from runner.adapters.history.graph.statements import Triple, read
from runner.adapters.history.recall import RecallPolicy
from runner.adapters.history.window import Window
from runner.adapters.retrievers.bm25 import Bm25
from runner.contract import Kept, Message, Refused, Selection, ToolCall
from runner.errors import CallFailed
from runner.execution.history.manager import HistoryManager
from runner.launcher.options import find_options
from runner.models.metering.prompts import entry, output_tokens
from runner.targets import instantiate
from runner.trajectories.template_sampler import templates
from runner.worker.slots import HistorySlot
from support import ROOT


def count(text):
    return -(-len(text) // 4)


class Near:
    """A policy's slot and its meter, without a process between."""

    def __init__(self, build, replies=()):
        self.replies, self.indexed, self._told = list(replies), 0, 0
        self.slot = HistorySlot(build, lambda call: call(), self, self.index)

    def count(self, message):
        return output_tokens(message, count)

    def extract(self, messages):
        if isinstance(reply := self.replies.pop(0), Exception):
            raise reply
        return reply

    def embed(self, texts):
        return [[any(word in text for word in ("boat", "vessel")), 0.1] for text in texts]

    def index(self, corpus):
        self.indexed += len(corpus)
        retriever = Bm25()
        with tempfile.TemporaryDirectory() as folder:
            retriever.index(corpus, Path(folder))
        return retriever.search

    def select(self, item, log, asking):
        news, self._told = log[self._told :], len(log)
        return self.slot.select("c", news, asking)


def told(build, messages, budget=4000, replies=()):
    keeper = HistoryManager(count, budget, Near(build, replies))
    for message in messages:
        keeper.add(entry(message))
    return keeper


def ask(keeper, query):
    prompt = keeper.prompt("item", "answer", entry(Message("user", query)))
    return "\n".join(said.message.text for said in prompt.entries), prompt.selection


def talk(*texts):
    return [message for text in texts for message in (Message("user", text), Message("assistant", "Fine."))]


def work(name, result):
    return [Message("assistant", calls=[ToolCall(name, "read", "{}")]), Message("tool", result, call_id=name)]


FILLER = talk(*(f"Why might chore {'x' * n} fail?" for n in range(1, 9)))
SHIPPED = {
    name: {key: 10 if value == "${k}" else value for key, value in option.body.items() if key != "metered"}
    for name, option in find_options()["history"].items()
    if option.body.get("_target_")
}
WORDS = [
    "port",
    "is",
    "8080.",
    "Use",
    "9090",
    "instead",
    "the",
    "a/b.py",
    "\n",
    "x = 1",
    "端口",
    "stored-1",
    "",
]
TEXTS = st.builds(
    lambda w, n: " ".join(w) * n, st.lists(st.sampled_from(WORDS), max_size=8), st.sampled_from([1, 1, 400])
)
STEPS = st.lists(st.tuples(st.sampled_from("uuaccttt"), TEXTS, st.integers(0, 2)), max_size=25)


@pytest.mark.parametrize("name", SHIPPED)
@settings(max_examples=80)
@given(steps=STEPS, budget=st.sampled_from([1, 12, 60, 400, 4000]))
def test_no_policy_exceeds_its_budget_reorders_or_parts_a_call_from_its_result(name, steps, budget):
    keeper, waiting, messages = told(lambda: instantiate(SHIPPED[name]), [], budget), [], []
    for number, (kind, text, some) in enumerate(steps):
        if kind == "c":
            calls = [ToolCall(f"{number}.{n}", "run", json.dumps({"x": text})) for n in range(some + 1)]
            message, waiting = Message("assistant", calls=calls), waiting + [call.id for call in calls]
        elif kind == "t":
            # Results come late, out of order, or never; and some answer nothing.
            message = Message("tool", text, call_id=waiting.pop(some % len(waiting)) if waiting else "stray")
        else:
            message = Message("user" if kind == "u" else "assistant", text)
        messages.append(message)
        keeper.add(entry(message), str(number))
        for probe in (None, entry(Message("user", "Which port?"))):
            chosen = keeper.prompt("item", "answer" if probe else "interpret", probe).selection
            places = [int(kept.id) for kept in chosen.kept]
            assert places == sorted(set(places))
            sent = [kept.message or messages[int(kept.id)] for kept in chosen.kept]
            assert sum(output_tokens(message, count) for message in sent) + count(chosen.notes) <= budget
            called, answered = (
                {c.id for m in sent for c in m.calls},
                {m.call_id for m in sent} - {None, "stray"},
            )
            assert answered == called - set(waiting)
            assert all(isinstance(json.loads(c.arguments), dict) for m in sent for c in m.calls)


@pytest.mark.parametrize(
    ("kept", "rule"),
    [
        (["e4", "e1"], "put e4 before e1"),
        (["e3"], "parts a call from its result"),
        (["e2", "e3"], "the budget is 50"),
        (["e9"], "no event"),
    ],
)
def test_a_users_policy_is_held_to_the_same_rules(kept, rule):
    class Lawless(Window):
        def select(self, asking):
            return Selection([Kept(name) for name in kept])

    keeper = told(Lawless, [Message("user", "Go."), *work("c", "y" * 400), Message("assistant", "Done.")], 50)
    with pytest.raises(CallFailed, match=rule):
        ask(keeper, "And?")


def test_a_window_is_the_last_turns_and_shortens_what_would_not_fit():
    text, _ = ask(told(lambda: Window(2), talk("one", "two", "three")), "q")
    assert text.split("\n") == ["two", "Fine.", "three", "Fine.", "q"]
    keeper = told(Window, [Message("user", "Go."), *work("c", f"first {'y' * 9000} last")], 100)
    shown = keeper.prompt("item", "interpret").entries[-1].message.text
    assert (shown[:5], shown[-4:], "[...]" in shown) == ("first", "last", True)


def test_the_pipeline_accounts_for_every_event():
    log, again = (
        "\n".join(f"line {n} of the log" for n in range(400)),
        "the build is red on the main branch again today",
    )
    messages = [Message("user", "Start."), *work("old", "stale"), *FILLER, *talk(again, again.upper() + "!")]
    keeper = told(lambda: Budgeted(expire=5, withhold=["secret"], redact=[r"sk-\w+"]), messages)
    keeper.add(entry(Message("user", "The password is swordfish.")), sensitivity="Secret")
    for message in (Message("user", "My key is sk-abc."), *work("new", f"{log}\nERROR disk full\nthe end")):
        keeper.add(entry(message))
    text, chosen = ask(keeper, "What happened?")
    facts = chosen.facts
    assert not any(word in text for word in ("swordfish", "sk-abc", "stale", "line 200"))
    assert (text.lower().count(again), "ERROR disk full" in text, "stored-1" in text) == (1, True, True)
    assert keeper.policy.slot.read("c", "stored-1").startswith(log)
    assert (facts["dropped_sensitive"], facts["dropped_expired"], facts["artifacts"]) == (1, 2, 1)
    assert len(chosen.kept) + sum(n for name, n in facts.items() if "dropped" in name) == len(keeper.events)
    assert facts["raw_bytes"] == len(log) + len("\nERROR disk full\nthe end")


def test_each_phase_has_its_own_budget():
    keeper = told(lambda: Budgeted({"route": 0.25}), talk(*(f"note {n} " * 5 for n in range(99))), 400)
    used = [keeper.prompt("item", phase).history_tokens for phase in ("route", "answer")]
    assert 80 < used[0] <= 100 < 380 < used[1]


def test_recall_finds_an_old_turn_and_does_not_index_everything_for_each(monkeypatch):
    monkeypatch.setattr(recall, "_SEGMENT_TOKENS", 20)
    keeper = told(RecallPolicy, talk("The quokka lives in pen 7."))
    for message in FILLER * 32:
        keeper.add(entry(message))
        keeper.prompt("item", "route")
    text, chosen = ask(keeper, "Where is the quokka?")
    assert ("pen 7" in text, chosen.kept[0].via) == (True, "recall")
    # Anew for each turn would be 128 times its length.
    assert keeper.policy.indexed < 10 * len(keeper.events)


@pytest.mark.parametrize(
    ("text", "triples"),
    [
        ("The ferry leaves at 07:15.", [Triple("ferry leaves", "at", "07:15")]),
        ("Our mascot is a heron.", [Triple("Our mascot", "is", "a heron")]),
        ("Is the limit 30?", []),
        ("I fixed a typo in docs/index.md.", []),
    ],
)
def test_rules_extract_what_is_stated_and_not_what_is_mentioned(text, triples):
    assert [triple for sentence in read(text) for triple in sentence.triples] == triples


def test_the_graph_brings_a_fact_with_its_revision_and_marks_the_old_one():
    said = talk(
        "The ferry leaves at 07:15.",
        "Lunch is at 12:30.",
        "Actually the ferry leaves at 08:40.",
        "Scrap 08:40, it is 09:05.",
    )
    text, chosen = ask(told(lambda: GraphMemory(k=1), [*said, *FILLER]), "When does the ferry leave?")
    assert "09:05" in text
    assert chosen.notes.count("Revoked") == chosen.facts["revoked"] == 1
    assert chosen.notes.index("07:15") < chosen.notes.index("08:40")
    assert 1 < chosen.facts["communities"] < chosen.facts["terms"]


@pytest.mark.parametrize("budget", range(4, 60, 5))
def test_the_graph_never_sends_an_old_value_alone(budget):
    said = talk(
        "The ferry leaves at 07:15.", "Forget 07:15, since the harbour master insists on a start at 08:40."
    )
    text, _ = ask(told(GraphMemory, [*said, *FILLER], budget), "When does the ferry leave?")
    assert "08:40" in text or "07:15" not in text


def test_a_failed_extraction_is_quarantined_and_counted():
    triple = {"subject": "vessel", "predicate": "is", "object": "Tern", "source": 1}
    good = f"```json\n{json.dumps({'summary': 'A name.', 'triples': [triple]})}\n```"
    replies = [good, "Sorry!", '{"summary": "", "triples": [1]}', Refused("too long")]
    keeper = told(
        lambda: GraphMemory(0, extract="model"), talk("Call her Tern.", "b", "c", "d"), replies=replies
    )
    text, chosen = ask(keeper, "Which vessel?")
    assert ("Tern" in text, chosen.facts["triples"], chosen.facts["quarantined"]) == (True, 1, 3)


@pytest.mark.parametrize("embeds", [False, True])
def test_embeddings_find_a_turn_that_shares_no_word(embeds):
    messages = [Message("user", "?"), Message("assistant", "we took her boat"), *FILLER]
    assert ("boat" in ask(told(lambda: GraphMemory(embed=embeds), messages), "vessel")[0]) == embeds


@pytest.mark.parametrize(
    ("build", "knows"),
    [(GraphMemory, True), (lambda: GraphMemory(carry=False), False), (RecallPolicy, False)],
)
def test_only_a_graph_is_carried_into_a_fresh_conversation(build, knows):
    keeper = told(build, talk("The ferry leaves at 07:15."))
    keeper.start_conversation()
    keeper.add(entry(Message("user", "Hello.")))
    assert ("07:15" in ask(keeper, "When does the ferry leave?")[0]) == knows


def test_no_policy_holds_a_phrase_of_the_generator():
    source = " ".join(path.read_text().lower() for path in (ROOT / "adapters/history").rglob("*.py"))
    lines = [line.lower().split() for kind in templates()["lines"].values() for line in kind]
    phrases = {" ".join(words[n : n + 4]) for words in lines for n in range(len(words) - 3)}
    names = {name.lower() for topic in templates()["topics"] for name in topic[:2]}
    assert [phrase for phrase in phrases | names if phrase in source] == []
