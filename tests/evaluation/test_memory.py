import pytest

from runner.adapters.memory.skills import Skills
from runner.contract import Episode, Hit
from runner.corpora.git import Git
from runner.errors import InputError
from runner.evaluation.episodes.leak_detector import is_near_copy
from runner.evaluation.episodes.timeline import EpisodeSettings, build_timeline
from runner.evaluation.items import Dataset, Gold, Item
from support import commit, jsonl, snapshot_of, write

FILES = snapshot_of({"a.py": "x = 1\n", "b.py": "y = 2\n"})


def steps(episodes, items, **supply):
    write(".", {"e.jsonl": jsonl(*episodes)})
    asked = [Item(q, q, (Gold("a.py"),), q, {"date": date} if date else {}) for q, date in items]
    return build_timeline(EpisodeSettings("e.jsonl", **supply), Dataset(asked, ""), FILES, 0).steps


def episode(query, date="2026-01-01", **more):
    return {"id": query, "query": query, "documents": ["a.py"], "date": date, **more}


def test_planted_answers_are_caught_and_win_nothing(cli):
    words = [
        f"{a}{b}q {b}{a}z"
        for a in ("ba", "ko", "mi", "tu", "we", "zo", "fy", "du")
        for b in ("xel", "jun", "pow", "gar", "vis", "hob", "cry", "nem")
    ]
    write("repo", {f"f{n}.py": "pass\n" for n in range(len(words))})
    queries = [
        {"query": word, "gold": [f"f{n}.py"], "tags": {"date": "2026-02-01"}} for n, word in enumerate(words)
    ]
    planted = [
        {"query": f"Fix: {q['query'].upper()}!", "documents": q["gold"], "date": "2026-01-01"}
        for q in queries
    ]
    write(".", {"q.jsonl": jsonl(*queries), "all.jsonl": jsonl(*planted), "most.jsonl": jsonl(*planted[4:])})
    given = ("task=labelled", "task.path=q.jsonl", "corpus=local", "corpus.path=repo", "memory.decoys=0")
    done = cli(
        "run",
        "memory_ab",
        *given,
        "memory=none,episodes",
        "memory.path=all.jsonl,most.jsonl",
        "tokenizer=chars4",
    )
    assert done.code == 0, done.err
    assert (
        cli.column("SELECT acc_at_1 FROM summary")
        == cli.column("SELECT coalesce(leaked, 0) FROM summary")
        == [0, 1, 60 / 64]
    )
    everything, most = cli.sql("FROM verdicts")
    assert (everything["verdict"], most["verdict"], most["items"]) == ("not_comparable", "no_gain", 4)


def test_memory_is_charged_attributed_and_beats_its_placebo(cli):
    assert (
        cli("run", "memory_ab", "memory=none,episodes,shuffled,skills", "limit=100", "tokenizer=chars4").code
        == 0
    )
    none, episodes, shuffled, skills = cli.sql("FROM summary")
    assert min(episodes["acc_at_1"], skills["acc_at_1"]) > max(none["acc_at_1"], shuffled["acc_at_1"]) + 0.1
    assert min(episodes["memory_tokens"], shuffled["memory_tokens"], skills["hint_injected"]) > 0
    assert episodes["decoy_injected"] is not None
    assert cli.column("SELECT max(len(ranked)) <= 10 AND max(context_tokens) <= 4000 FROM results") == [True]
    charged = "SELECT bool_and(m.text IN c.text) FROM memories m JOIN contexts c USING (position, item)"
    assert cli.column(charged) == [True]
    carried = cli.sql(
        "SELECT DISTINCT memory, channel FROM rescues WHERE similarity AND memory <> 'shuffled' ORDER BY 1"
    )
    assert [tuple(row.values()) for row in carried] == [("episodes", "episode"), ("skills", "skill")]
    assert {"direct", "cross_module", "ambiguous"} <= set(
        cli.column("SELECT unnest(map_keys(tags)) FROM results")
    )


def test_memory_holds_only_what_came_before():
    episodes = [episode("early"), episode("same day", "2026-02-01"), episode("late", "2026-09-01")]
    found = steps(episodes, [("second", "2026-03-01"), ("first", "2026-02-01T12:00")])
    assert [(s.item.id, [e.id for e in s.learn], s.leak) for s in found] == [
        ("first", ["early"], None),
        ("second", ["same day"], None),
    ]


def test_what_cannot_be_dated_leaks():
    assert "has no date" in steps([episode("x", None)], [("q", "2026-03-01")])[0].leak
    assert "no tags.date" in steps([episode("x")], [("q", None)])[0].leak
    assert steps([episode("x")], [("q", None)], asked="2026-03-01")[0].leak is None


def test_a_flywheel_learns_each_item_only_after_it_is_asked():
    found = steps([episode("x")], [("later", "2026-03-02"), ("sooner", "2026-03-01")], flywheel=True)
    assert [[e.id for e in step.learn] for step in found] == [["x"], ["sooner"]]
    found = steps([episode("x")], [("one", "2026-03-01"), ("other", "2026-03-01")], flywheel=True)
    assert [[e.id for e in step.learn] for step in found] == [["x"], []]


def test_a_users_undated_question_may_be_about_any_commit():
    for text in "12":
        commit("repo", f"Handle case {text}", {"a.py": text})
    asked = Dataset([Item("q", "something else", (Gold("a.py"),), "q")], "labels")
    assert "no tags.date" in build_timeline(EpisodeSettings(), asked, Git("repo").load(), 0).steps[0].leak


def test_copies_are_told_in_chinese_and_not_by_one_long_name():
    assert is_near_copy("修复登录时会话过期的问题", "请帮我看一下修复登录时会话过期的问题谢谢大家了")
    assert not is_near_copy(
        "Bring back ReturnNotNoneWarning", "ReturnNotNoneWarning now has another base class"
    )
    assert is_near_copy("get_user_name", "fix getUserName")


@pytest.mark.parametrize(
    ("other", "is_copy"),
    [
        ("fix the crash when a fixture is requested twice (#123)", True),
        ("When a fixture is requested twice: fix crash", True),
        ("Document how fixtures are torn down", False),
    ],
)
def test_a_different_task_on_the_same_file_is_no_copy(other, is_copy):
    assert is_near_copy("Fix crash when a fixture is requested twice", other) == is_copy


@pytest.mark.parametrize(
    ("outcomes", "hints"), [([True], 0), ([True, True], 1), ([True, True, *[False] * 6], 0)]
)
def test_a_skill_needs_repeats_and_falls_with_failures(outcomes, hints):
    skills = Skills()
    skills.learn([Episode(str(n), "quokka", ["a.py"], success) for n, success in enumerate(outcomes)])
    assert len(skills.recall("quokka", [Hit("b.py")], FILES.corpus, 5).memories) == hints


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"date": "March"}, "must be a date"),
        ({"status": "meh"}, "unknown outcome"),
        ({"documents": None}, "must list"),
    ],
)
def test_bad_episodes_name_their_line(row, cause):
    with pytest.raises(InputError, match=f"e.jsonl, line 1.*{cause}"):
        steps([episode("x") | row], [("q", None)])
