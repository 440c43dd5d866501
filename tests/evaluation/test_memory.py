import pytest

from runner.adapters.memory.skills import Skills
from runner.contract import Episode, Hit
from runner.corpora.git import Git
from runner.errors import InputError
from runner.evaluation.episodes.leak_detector import is_near_copy
from runner.evaluation.episodes.timeline import EpisodeSettings, build_timeline
from runner.evaluation.items import Dataset, Gold, Item
from support import commit, jsonl, snapshot_of, write

SNAPSHOT = snapshot_of({"a.py": "x = 1\n", "b.py": "y = 2\n"})


def timeline_steps(episodes, dated_queries, **settings):
    write(".", {"e.jsonl": jsonl(*episodes)})
    items = []
    for query, date in dated_queries:
        tags = {"date": date} if date else {}
        items.append(Item(query, query, (Gold("a.py"),), query, tags))
    return build_timeline(EpisodeSettings("e.jsonl", **settings), Dataset(items, ""), SNAPSHOT, 0).steps


def learned_ids(step):
    return [learned.id for learned in step.learn]


def episode(query, date="2026-01-01", **fields):
    return {"id": query, "query": query, "documents": ["a.py"], "date": date, **fields}


def test_leaked_answers_are_detected_and_earn_no_verdict(cli):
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
        {"query": f"Fix: {query['query'].upper()}!", "documents": query["gold"], "date": "2026-01-01"}
        for query in queries
    ]
    write(".", {"q.jsonl": jsonl(*queries), "all.jsonl": jsonl(*planted), "most.jsonl": jsonl(*planted[4:])})
    overrides = ("task=labelled", "task.path=q.jsonl", "corpus=local", "corpus.path=repo", "memory.decoys=0")
    result = cli(
        "run",
        "memory_ab",
        *overrides,
        "memory=none,episodes",
        "memory.path=all.jsonl,most.jsonl",
        "tokenizer=chars4",
    )
    assert result.code == 0, result.err
    assert cli.column("SELECT acc_at_1 FROM summary") == [0, 1, 60 / 64]
    assert cli.column("SELECT coalesce(leaked, 0) FROM summary") == [0, 1, 60 / 64]
    all_leaked, most_leaked = cli.sql("FROM verdicts")
    assert all_leaked["verdict"] == "not_comparable"
    assert most_leaked["verdict"] == "no_gain"
    assert most_leaked["items"] == 4


def test_memory_is_charged_attributed_and_beats_its_placebo(cli):
    result = cli("run", "memory_ab", "memory=none,episodes,shuffled,skills", "limit=100", "tokenizer=chars4")
    assert result.code == 0
    none, episodes, shuffled, skills = cli.sql("FROM summary")
    assert min(episodes["acc_at_1"], skills["acc_at_1"]) > max(none["acc_at_1"], shuffled["acc_at_1"]) + 0.1
    assert min(episodes["memory_tokens"], shuffled["memory_tokens"], skills["hint_injected"]) > 0
    assert episodes["decoy_injected"] is not None
    assert cli.column("SELECT max(len(ranked)) <= 10 AND max(context_tokens) <= 4000 FROM results") == [True]
    memory_is_in_context = (
        "SELECT bool_and(m.text IN c.text) FROM memories m JOIN contexts c USING (position, item)"
    )
    assert cli.column(memory_is_in_context) == [True]
    rescues = cli.sql(
        "SELECT DISTINCT memory, channel FROM rescues WHERE similarity AND memory <> 'shuffled' ORDER BY 1"
    )
    assert [tuple(row.values()) for row in rescues] == [("episodes", "episode"), ("skills", "skill")]
    tag_names = set(cli.column("SELECT unnest(map_keys(tags)) FROM results"))
    assert {"direct", "cross_module", "ambiguous"} <= tag_names


def test_memory_learns_only_episodes_dated_before_the_item():
    episodes = [episode("early"), episode("same day", "2026-02-01"), episode("late", "2026-09-01")]
    steps = timeline_steps(episodes, [("second", "2026-03-01"), ("first", "2026-02-01T12:00")])
    assert [(step.item.id, learned_ids(step), step.leak) for step in steps] == [
        ("first", ["early"], None),
        ("second", ["same day"], None),
    ]


def test_an_undated_episode_or_item_counts_as_a_leak():
    assert "has no date" in timeline_steps([episode("x", None)], [("q", "2026-03-01")])[0].leak
    assert "no tags.date" in timeline_steps([episode("x")], [("q", None)])[0].leak
    assert timeline_steps([episode("x")], [("q", None)], asked="2026-03-01")[0].leak is None


def test_a_flywheel_learns_each_item_only_after_it_is_asked():
    steps = timeline_steps([episode("x")], [("later", "2026-03-02"), ("sooner", "2026-03-01")], flywheel=True)
    assert [learned_ids(step) for step in steps] == [["x"], ["sooner"]]
    steps = timeline_steps([episode("x")], [("one", "2026-03-01"), ("other", "2026-03-01")], flywheel=True)
    assert [learned_ids(step) for step in steps] == [["x"], []]


def test_an_undated_labelled_item_leaks_because_it_may_be_about_any_commit():
    for text in "12":
        commit("repo", f"Handle case {text}", {"a.py": text})
    dataset = Dataset([Item("q", "something else", (Gold("a.py"),), "q")], "labels")
    timeline = build_timeline(EpisodeSettings(), dataset, Git("repo").load(), 0)
    assert "no tags.date" in timeline.steps[0].leak


def test_near_copy_detection_handles_chinese_and_long_identifiers():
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
def test_a_different_task_on_the_same_file_is_not_a_copy(other, is_copy):
    assert is_near_copy("Fix crash when a fixture is requested twice", other) == is_copy


@pytest.mark.parametrize(
    ("outcomes", "hint_count"), [([True], 0), ([True, True], 1), ([True, True, *[False] * 6], 0)]
)
def test_a_skill_needs_repeated_successes_and_is_dropped_after_failures(outcomes, hint_count):
    skills = Skills()
    skills.learn([Episode(str(n), "quokka", ["a.py"], success) for n, success in enumerate(outcomes)])
    assert len(skills.recall("quokka", [Hit("b.py")], SNAPSHOT.corpus, 5).memories) == hint_count


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"date": "March"}, "must be a date"),
        ({"status": "meh"}, "unknown outcome"),
        ({"documents": None}, "must list"),
    ],
)
def test_an_invalid_episode_is_reported_with_its_line(row, cause):
    with pytest.raises(InputError, match=f"e.jsonl, line 1.*{cause}"):
        timeline_steps([episode("x") | row], [("q", None)])
