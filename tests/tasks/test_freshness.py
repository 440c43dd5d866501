import ast
from collections import Counter
from pathlib import Path

import pytest

from runner.corpora.toy import Toy
from runner.tasks.freshness import Freshness
from support import add_arm, snapshot_of, texts, write

QUICK_SETTINGS = ("task=freshness", "task.edits=8", "task.deadline=0.3")


def add_updating_arm(name, update, search="return self.find(query)"):
    add_arm(name, search)
    path = Path(f"arm_{name}.py")
    path.write_text(f"{path.read_text()}\n    def update(self, corpus, changed):\n        {update}\n")


def locations(snapshot, name):
    """Returns the path and line of each top-level definition of the name."""
    matches = []
    for document in snapshot.corpus:
        if document.language != "python":
            continue
        for node in ast.parse(document.text).body:
            if getattr(node, "name", None) == name:
                matches.append((document.id, node.lineno))
    return matches


@pytest.mark.parametrize("snapshot", [Toy().load(), snapshot_of({"only.py": "x = 1"})], ids=["toy", "bare"])
def test_edits_are_cumulative_and_their_locations_are_correct(snapshot):
    dataset = Freshness().questions(snapshot, 0)
    kinds = Counter(item.tags["edit"] for item in dataset.items)
    assert kinds == {"add": 13, "rename": 13, "move": 12, "delete": 12}
    for item in dataset.items:
        before = dataset.snapshots[item.edit.before]
        after = dataset.snapshots[item.snapshot]
        if old := item.edit.old:
            assert locations(before, old.symbol) == [(old.document, old.start)]
            assert locations(after, old.symbol) != [(old.document, old.start)]
        if new := item.edit.new:
            assert locations(after, new.symbol) == [(new.document, new.start)]
            assert locations(before, new.symbol) != [(new.document, new.start)]
    assert dataset.digest == Freshness().questions(snapshot, 0).digest
    assert dataset.digest != Freshness().questions(snapshot, 1).digest


def test_fresh_arms_are_never_stale_whether_they_update_or_rebuild(cli):
    files = texts(Toy().load())
    write("repo", files)
    cli.sweep("task=freshness", "corpus=local", "corpus.path=repo", "arm=graph,grep,hybrid,bm25,oracle")
    assert cli.sql("SELECT DISTINCT items, stale, timed_out FROM summary") == [
        {"items": 50, "stale": 0, "timed_out": 0}
    ]
    assert cli.column("SELECT DISTINCT (stale IS NULL) = (tags['edit'] = 'add') FROM results") == [True]
    assert cli.column("SELECT bool_and(queryable_ms >= update_ms + latency_ms) FROM results") == [True]
    on_disk = {path.relative_to("repo").as_posix(): path.read_text() for path in Path("repo").rglob("*.*")}
    assert on_disk == files


def test_an_arm_that_ignores_edits_is_stale_times_out_and_loses(cli):
    add_updating_arm("frozen", "pass")
    result = cli.sweep("task=freshness", "task.edits=20", "task.deadline=0.05", "arm=grep,frozen", "limit=19")
    assert "> 50" in result.out
    row = cli.sql("SELECT stale, timed_out, queryable_p95_ms FROM summary WHERE arm = 'frozen'")[0]
    # It cannot be stale about a function that it never indexed.
    assert row["stale"] > 0.4
    assert row["timed_out"] > 0.7
    assert row["queryable_p95_ms"] >= 50
    assert cli.column("SELECT verdict FROM verdicts") == ["quality_loss"]
    assert cli.column(
        "SELECT c.gain < 0 FROM (SELECT unnest(checks) AS c FROM verdicts) WHERE c.metric = 'stale'"
    ) == [True]


def test_an_arm_that_catches_up_later_is_waited_for(cli):
    catch_up = (
        "self.asked = getattr(self, 'asked', 0) + 1\nif self.asked > 3:\n"
        "    self.corpus = self.next\nreturn self.find(query)"
    )
    add_updating_arm("late", "self.next, self.asked = corpus, 0", catch_up)
    cli.sweep("task=freshness", "task.edits=8", "task.deadline=60", "arm=late")
    assert cli.sql("SELECT stale, timed_out FROM summary") == [{"stale": 0, "timed_out": 0}]


def test_a_failed_update_scores_the_worst_and_the_next_edit_starts_clean(cli):
    add_updating_arm(
        "brittle", "self.corpus = corpus; assert not os.path.exists('once') or os.remove('once')"
    )
    write(".", {"once": ""})
    cli.sweep("task=freshness", "task.edits=3", "task.deadline=60", "arm=brittle")
    assert cli.sql("SELECT status, timed_out FROM results") == [
        {"status": status, "timed_out": status == "error"} for status in ("error", "ok", "ok")
    ]


def test_the_result_digest_does_not_depend_on_timing(cli):
    for deadline_is_met in (False, True):
        write(".", {"pause": "0" if deadline_is_met else "0.35"})
        add_updating_arm("slow", "time.sleep(float(open('pause').read())); self.corpus = corpus")
        cli.sweep(*QUICK_SETTINGS, "limit=2", "arm=slow", "force=true")
    assert len(set(cli.column("SELECT result_digest FROM cells", "--run", "all"))) == 1


def test_an_index_that_never_forgets_is_stale_without_symbols_too(cli):
    search = "return [Hit(h.document, h.start, h.start) for c in self.all for h in Mine.find(c, query)]"
    keep = "self.all = [type('Old', (), {'corpus': corpus}), *self.all]"
    add_updating_arm("hoarder", keep, search)
    path = Path("arm_hoarder.py")
    path.write_text(path.read_text().replace("        pass\n", f"        self.all = []\n        {keep}\n"))
    cli.sweep("task=freshness", "task.edits=8", "task.deadline=0.05", "arm=hoarder")
    assert cli.column("SELECT stale FROM summary") == [1]


def test_fresh_arms_can_pass_the_specs_gates(cli):
    assert cli("run", "freshness", "corpus=toy", "tokenizer=chars4").code == 0
    gates = "SELECT c.outcome FROM (SELECT unnest(checks) AS c FROM verdicts) WHERE c.role = 'gate'"
    assert cli.column(gates) == ["met"] * 6
