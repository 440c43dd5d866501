"""A user's task and metric, starting from the files in docs/contributing.md."""

import json
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from runner.api import Metric
from runner.evaluation.metrics import BUILT_IN, is_name_taken
from runner.store.runs import read_run, run_ids, write_run
from support import ROOT, add_arm, need, write

METRIC_SETTINGS = ("metrics=[outside_tests]", "limit=4")
RELEASED_TASK = """
from runner.tasks.items import Gold, Item, Questions

class Mine:
    def questions(self, snapshot, seed):
        return Questions([Item("a", "compute_due_date", (Gold("shelf/loans/rules.py", 9, 10),), "a")], "mine")

class Edits:
    def questions(self, snapshot, seed):
        from runner.tasks.freshness import Freshness
        return Freshness(edits=4).questions(snapshot, seed)

class Callers:
    def questions(self, snapshot, seed):
        from runner.tasks.calls import Calls
        return Calls(size=3).questions(snapshot, seed)
"""


@pytest.fixture(autouse=True)
def documented_files():
    page = (ROOT / "docs/contributing.md").read_text()
    # Each example file is a code block whose first line is a comment with its path.
    blocks = re.findall(r"```\w+\n(# (\S+\.\w+)\n.*?)```", page, re.DOTALL)
    write(".", {name: text for text, name in blocks})
    yield
    for module in ("outside_tests", "signatures", "classes"):
        sys.modules.pop(module, None)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))
    sys.modules.pop(Path(name).stem, None)


@pytest.mark.quick
@pytest.mark.long
def test_own_metrics_work_as_columns_and_gates_and_need_no_code_once_exported(cli):
    result = cli("run", "signatures.yaml", "tokenizer=chars4")
    assert result.code == 0, result.err
    assert re.search(r"^signatures:\narm +signature_shown +search time", result.out, re.MULTILINE)
    assert cli("export", "--out", "run.json").code == 0
    shutil.rmtree("conf")
    for module in ("outside_tests", "signatures"):
        Path(f"{module}.py").unlink()
        del sys.modules[module]

    for source in ("latest", "run.json"):
        means = "SELECT avg(signature_shown) FROM results GROUP BY position ORDER BY position"
        whole_files, graph, blind = cli.column(means, "--run", source)
        assert whole_files == graph == 1 > blind
        graph, blind = cli.sql("SELECT verdict, checks FROM verdicts", "--run", source)
        assert [check["metric"] for check in graph["checks"]] == [
            "context_tokens",
            "signature_shown",
            "outside_tests",
        ]
        assert (graph["verdict"], blind["verdict"]) == ("win", "quality_loss")
    page = cli("report", "--run", "run.json", "--format", "html").out
    assert "The share of the hits that are not in test files." in page


def test_a_metric_has_the_value_that_its_code_gives_and_the_worst_where_the_arm_fails(cli):
    hits = "[Hit('shelf/app.py'), Hit('tests/test_loans.py'), Hit('shelf/dates.py'), Hit('shelf/app.py')]"
    add_arm("mine", f"self.calls = getattr(self, 'calls', 0) + 1\nassert self.calls < 4\nreturn {hits}")
    edit("outside_tests.py", "return 0.0", "return 1.0")
    cli.sweep("arm=mine", *METRIC_SETTINGS)
    assert cli.column("SELECT outside_tests FROM results") == [0.75, 0.75, 0.75, 0]
    (row,) = cli.sql("SELECT outside_tests AS mean, outside_tests_low, outside_tests_high FROM summary")
    assert row["outside_tests_low"] < row["mean"] == 0.5625 < row["outside_tests_high"]


def test_editing_a_metric_runs_the_cell_again_and_diff_sees_the_change(cli):
    cli.sweep("arm=grep", *METRIC_SETTINGS)
    assert cli("export", "--out", "before.json").code == 0
    edit("outside_tests.py", "/ len(documents)", "/ len(documents) / 2")
    cli.sweep("arm=grep", *METRIC_SETTINGS)
    assert cli.column("SELECT reused FROM cells") == [False]
    result = cli("diff", "before.json", "latest")
    assert result.code == 1
    assert "outside_tests" in result.out


def test_a_tasks_default_gate_comes_from_its_scorecard(cli):
    cli.sweep("task=signatures", "arm=grep,blind")
    assert cli.sql("SELECT verdict, hit_metric FROM verdicts") == [
        {"verdict": "quality_loss", "hit_metric": "signature_shown"}
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("outside_tests.py", '"outside_tests"', '"status"', "'status' is already a column"),
        ("outside_tests.py", '"outside_tests"', '"evidence"', "'evidence' is already a column"),
        ("outside_tests.py", '"outside_tests"', '"signature_shown"', "two metrics are named"),
        ("outside_tests.py", '"outside_tests"', '"a\' OR 1"', "is not valid"),
        ("outside_tests.py", '"higher"', '"up"', "use one of: higher, lower, neither"),
        ("outside_tests.py", '"higher"', '"neither"', "outside_tests cannot decide a verdict"),
        ("outside_tests.py", "metric = ", "other = ", "has no definition"),
        ("signatures.py", '"context_tokens", ', '"context_tokns", ', "did you mean 'context_tokens'"),
        ("signatures.py", "gates=[SHOWN.name]", "gates=[]", "gates no quality"),
        ("signatures.py", "gates=[SHOWN.name]", "gates=['evidence']", "not among its metrics"),
        ("signatures.py", "Loop(check_each)", "check_each", "must be a runner.api.Loop"),
        ("signatures.py", "Signatures(Task)", "Signatures", "extend runner.api.Task"),
        ("signatures.py", "Item(name,", "Item('same',", "two items have the id 'same'"),
        ("signatures.yaml", "[outside_tests]", "[outside_test]", "line 4: metrics: unknown metric file"),
        ("signatures.yaml", ", metrics: [outside_tests]", "", "line 5: unknown metric 'outside_tests'"),
        ("signatures.yaml", "signature_shown", "mrr", "line 5: task=signatures does not produce mrr"),
    ],
)
def test_a_bad_declaration_is_refused_before_any_cell_runs(cli, file, old, new, message):
    edit(file, old, new)
    result = cli("run", "signatures.yaml", "tokenizer=chars4")
    assert result.code == 2, result.err
    assert message in result.err
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("outside_tests.py", "/ len(documents)", "+ 2", "give a finite number from 0 to 1"),
        ("outside_tests.py", "/ len(documents)", "* float('nan')", "outside_tests is nan"),
        ("outside_tests.py", "/ len(documents)", "/ 0", "metric outside_tests raised ZeroDivisionError"),
        ("signatures.py", "SHOWN.name: float", "'shwon': float", "a score 'shwon' that its task does not"),
        ("signatures.py", "in cell.dataset.items:", "in cell.dataset.items[:-1]:", "one Result per item"),
        ("signatures.py", "in cell.dataset.items:", "in cell.dataset.items[::-1]:", "in order"),
    ],
)
def test_a_bad_score_fails_the_cell_and_is_never_stored(cli, file, old, new, message):
    edit(file, old, new)
    cli.sweep("task=signatures", "arm=grep", *METRIC_SETTINGS, code=1)
    assert message in cli.column("SELECT reason FROM cells")[0]
    assert cli.sql("FROM results") == []


def test_no_metric_can_take_the_name_of_another_column(cli):
    cli.sweep("arm=grep", "limit=1")
    report = json.loads(cli("report", "--format", "json").out)
    columns = {*cli.sql("FROM results")[0], *cli.sql("FROM summary")[0], *report["arms"][0]}
    assert BUILT_IN.keys() <= cli.sql("FROM results")[0].keys() & cli.sql("FROM summary")[0].keys()
    assert [name for name in columns if not is_name_taken(name)] == []


def test_a_task_written_for_the_first_release_still_runs(cli):
    write(".", {"released_task.py": RELEASED_TASK, "conf/task/mine.yaml": "_target_: released_task.Mine\n"})
    cli.sweep("task=mine", "arm=grep")
    assert cli.sql("SELECT acc_at_1, evidence FROM results") == [{"acc_at_1": 1, "evidence": 1}]


@pytest.mark.parametrize(("task", "gates"), [("Edits", ["evidence", "stale"]), ("Callers", ["recall"])])
def test_a_task_written_for_the_first_release_keeps_its_loop_and_gates(cli, task, gates):
    need(task != "Callers" or find_spec("basedpyright"), "the lsp extra")
    write(
        ".", {"released_task.py": RELEASED_TASK, "conf/task/mine.yaml": f"_target_: released_task.{task}\n"}
    )
    cli.sweep("task=mine", "arm=grep,graph")
    (checks,) = cli.column("SELECT checks FROM verdicts")
    assert [check["metric"] for check in checks[1:]] == gates


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("number, number)", "number)", "give a first and a last line"),
        ("number, number)", "0, number)", "gold lines 0 to"),
        ("number, number)", "number + 1, number)", "are not within"),
        ("number, number)", "number, 9999)", "to 9999 are not within"),
        ("Gold(document.id", "Gold('./' + document.id", "is not in the corpus; did you mean 'shelf/"),
        ("number),)", "number))", "its gold must be a tuple"),
        ("cluster=match[1]", "cluster=number", "its cluster must be text"),
        ("cluster=match[1]", "cluster='a', tags={'n': 3}", "its tag 'n' must be text, not 3"),
    ],
)
def test_a_bad_item_is_named_before_any_cell_runs(cli, old, new, message):
    edit("classes.py", old, new)
    error = cli.sweep("task=classes", "arm=grep", code=2).err
    assert "task=classes: item 'shelf/" in error
    assert message in error


def test_a_task_without_gold_has_no_oracle_and_nothing_to_cite(cli):
    cli.sweep("task=signatures", "arm=oracle", "limit=2")
    assert cli.column("SELECT status FROM cells") == ["not_applicable"]
    assert "must have gold" in cli.sweep("task=explore", "task.source=signatures", code=2).err


def test_editing_a_file_that_a_metrics_setting_names_runs_the_cell_again(cli):
    edit(
        "outside_tests.py", "    def score", "    def __init__(self, weights):\n        pass\n\n    def score"
    )
    edit("conf/metric/outside_tests.yaml", "_target_", "weights: w.txt\n_target_")
    for weights in ("0.3", "0.7"):
        write(".", {"w.txt": weights})
        cli.sweep("arm=grep", *METRIC_SETTINGS)
        assert cli.column("SELECT reused FROM cells") == [False]


def test_empty_trials_cannot_hide_behind_a_good_one(cli):
    add_arm("flaky", "return self.find(query) if os.environ['PYTHONHASHSEED'] == '1' else []")
    edit("outside_tests.py", "return 0.0", "return None")
    spec = {
        "grid": {"arm": ["grep", "flaky"]},
        "set": {"tokenizer": "chars4", "metrics": ["outside_tests"], "limit": 4},
        "gates": [{"metric": "outside_tests"}],
        "trials": 2,
    }
    write(".", {"spec.yaml": json.dumps(spec)})
    assert cli("run", "spec.yaml").code == 0
    assert "defined for only one of the two arms on 4 items" in cli.column("SELECT reason FROM verdicts")[0]


def test_a_users_fault_alone_cannot_gate_a_saving(cli):
    edit("outside_tests.py", '"higher"', '"lower"')
    edit("signatures.yaml", "{metric: signature_shown, margin: 0.10}, ", "")
    assert "needs a gate on a quality" in cli("run", "signatures.yaml").err


@pytest.mark.long
def test_any_word_of_our_sql_is_refused_or_works_as_a_metrics_name(cli):
    sql = " ".join((ROOT / f"runner/analysis/{name}.sql").read_text() for name in ("views", "summary"))
    names = {word.lower() for word in re.findall(r"\b[A-Za-z]\w*", re.sub(r"--.*", "", sql))}
    metrics = [
        Metric(name, "lower", "ms" if name.endswith("_ms") else "count", "A test.")
        for name in sorted(names)
        if not is_name_taken(name)
    ]
    cli.sweep("arm=grep,graph", "limit=2")
    run = read_run(run_ids(Path("outputs"))[0], Path("outputs"))
    before = cli.sql("FROM arms")
    write_run(run.updated(metrics=metrics), Path("outputs"))
    after = cli.sql("FROM arms")
    assert [{name: arm[name] for name in before[0]} for arm in after] == before
    assert cli("report", "--format", "html").code == 0


def test_a_sweep_over_a_tasks_file_gives_each_point_the_key_of_its_own_file(cli):
    edit(
        "classes.py", "    def questions", "    def __init__(self, path):\n        pass\n\n    def questions"
    )
    edit("conf/task/classes.yaml", "_target_", "path: null\n_target_")
    write(".", {"a.txt": "a", "b.txt": "b"})
    sweep = ("task=classes", "arm=grep", "limit=2", "task.path=a.txt,b.txt")
    cli.sweep(*sweep)
    assert cli.column("SELECT count(DISTINCT key) FROM cells") == [2]
    write(".", {"b.txt": "edited"})
    cli.sweep(*sweep)
    assert cli.column("SELECT reused FROM cells") == [True, False]
