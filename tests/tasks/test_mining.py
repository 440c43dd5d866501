"""Bug-fix tasks from a repository's history."""

import json
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from bug_history import BROKEN, FIXES, PYTEST, SOURCE, UNITTEST, bug_history, case
from hypothesis import given
from hypothesis import strategies as st

from runner.corpora.git import Git
from runner.errors import InputError
from runner.execution.agent.checkout import agent_checkout
from runner.tasks.checking import CheckOutcome, CheckRunner
from runner.tasks.mining.candidates import Dropped, LogEntry, build_candidate, python_path, read_history
from runner.tasks.mining.issue_text import issue_text
from runner.tasks.mining.miner import HistoryMiner, MiningResult, _keep_reliable, _with_clusters
from runner.tasks.mining.replacements import replacements_between
from runner.tasks.mining.task_file import format_tasks
from runner.tasks.mining.trials import TrialResult
from runner.tasks.pytest_report import PytestReport, PytestRules
from runner.tasks.swe import Swe
from runner.tasks.swe_file import Bug, Replacement, read_bugs
from runner.tasks.swe_setup import PreparedBug
from support import ROOT, calling, commit, git, jsonl, snapshot_of, write

RUNNER = CheckRunner((), None, 60)
TESTS = "tests/test_prices.py"
BUG = Bug(
    "a", "issue", [], [Replacement("a.py", "1", "2")], {}, ["pytest"], None, [], "a", "a" * 40, "b" * 40
)
# Other plugins of this environment would take most of each run's time.
BARE_PYTEST = f"env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}"


def never_stop():
    pass


def mine(folder, command, max_tasks=None, on_progress=lambda result: None):
    miner = HistoryMiner(Git(str(folder)).load(), shlex.split(command), RUNNER, 200)
    return miner.mine(max_tasks, on_progress)


def load_tasks(folder, bugs):
    write(".", {"bugs.yaml": format_tasks(bugs)})
    return Swe({}, "bugs.yaml").questions(Git(str(folder)).load(), 0)


def add_fix(folder, message, old, new, test):
    source, tests = (Path(folder, name).read_text() for name in (SOURCE, TESTS))
    return commit(folder, message, {SOURCE: source.replace(old, new), TESTS: tests + test})


def passes_with(prepared, old, new):
    workspace = prepared.workspace()
    workspace.edit(SOURCE, old, new)
    return prepared.run(RUNNER, workspace.snapshot, never_stop).passed


@pytest.mark.parametrize(
    ("message", "issue"),
    [
        (
            "Keep blank lines in help (#12)\n\nCloses #11, #9.\nSigned-off-by: A <a@b.c>",
            "Keep blank lines in help",
        ),
        ("Keep all blank lines, see https://example.invalid/pull/3.", "Keep all blank lines."),
        ("Keep blank lines in help\n\n(cherry picked from commit 0123abcd)", "Keep blank lines in help"),
        ("Blank lines vanish from help since 0123abcd", "Blank lines vanish from help"),
        ("wrap: keep blank lines in help", "keep blank lines in help"),
        ("fix(wrap): keep blank lines in help", "fix: keep blank lines in help"),
        ("Keep blank lines in src/pkg/wrap.py and `pkg.wrap`", "Keep blank lines in [file] and [file]"),
        ("Keep blank lines by calling _keep_blank", "Keep blank lines by calling [name]"),
        ("Use `text.split(sep)` to keep blank lines", "Use [code] to keep blank lines"),
        ("Make `fill(text)` keep blank lines", "Make `fill(text)` keep blank lines"),
        ("Keep blank lines in help\n\n```\nx = 1\n```\n\n    y(2)\nz = 3", "Keep blank lines in help"),
        ("Keep blank lines in help\n\ndiff --git a/x b/x\n-old text\n+new text", "Keep blank lines in help"),
        (
            "Keep blank lines\n\n* Add tests\n* They vanish\n  from help",
            "Keep blank lines\n\n* They vanish from help",
        ),
        ("修复帮助文本中空行丢失的问题", "修复帮助文本中空行丢失的问题"),
        ("Commit 0123abcd made help lose lines", "Commit [link] made help lose lines"),
        (
            "Return () if help is empty\n\nAmends: 0123abcd\n[1] http://a.invalid/b",
            "Return () if help is empty",
        ),
        ("Keep blank lines in help (fixes #1 and #2)", "Keep blank lines in help"),
        ("Fix #12", None),
        ("Address review feedback and fix tests", None),
        ("Fix _keep_blank in wrap.py", None),
    ],
)
def test_an_issue_keeps_the_symptom_and_loses_the_fix(message, issue):
    added = "lines = _keep_blank(text.split(sep))\nfill(text)\n"
    assert issue_text(message, ["src/pkg/wrap.py"], ["_keep_blank"], added, "def fill(text):") == issue


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "ab\n", "a"]), max_size=12).map("".join)


@given(TEXTS, TEXTS)
def test_edits_turn_any_text_into_any_other(old, new):
    text = old
    for edit in replacements_between("f", old, new):
        assert text.count(edit.old) == 1
        text = text.replace(edit.old, edit.new)
    assert text == new


@given(
    st.text(" \t\n\x0c\x1b\x85\u2028\ufeffé#:-'\"a", max_size=8)
    | st.sampled_from(["null", "Null", "~", "1.10"])
)
def test_a_task_file_gives_back_any_text(text):
    rules = PytestRules([f"t.py::a[{text}]"], ["b.py"], 3)
    bug = replace(BUG, fix=[Replacement("a.py", text, text + "x")], pytest=rules, pythonpath=["src", "."])
    write(".", {"bugs.yaml": format_tasks([bug])})
    assert [found for _, found in read_bugs(Path("bugs.yaml"))] == [bug]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"commit": "main"}, "must be a commit's hash"),
        ({"tests_from": "a" * 40}, "needs the 'commit'"),
        ({"pythonpath": ["../x"]}, "not a folder inside"),
        ({"min_passed": "many"}, "whole number"),
        ({"ignore": ["a"], "command": "make test"}, "needs a command that runs pytest"),
        ({"ignore": ["a"], "command": "sh -c 'cd a; bin/pytest'"}, "needs a command that runs pytest"),
        ({"commit": "a" * 40}, "add corpus=git"),
    ],
)
def test_an_invalid_task_is_refused(change, cause):
    task = {"issue": "x", "command": "pytest", "fix": {"path": "a.py", "old": "1", "new": "2"}}
    write(".", {"bugs.yaml": json.dumps([task | change])})
    with pytest.raises(InputError, match=cause):
        Swe({}, "bugs.yaml").questions(snapshot_of({"a.py": "1"}), 0)


@pytest.mark.parametrize(
    ("outcomes", "problem"),
    [
        ({"new": "passed", "old": "passed", "stale.py": "failed"}, None),
        ({"new": "passed", "old": "failed"}, "1 failed, such as old"),
        ({"new": "skipped", "old": "passed"}, "new did not run"),
        ({"new": "passed", "old": "skipped"}, "only 1 tests passed, of at least 2"),
    ],
)
def test_a_pytest_run_passes_only_if_no_test_fails_or_vanishes(outcomes, problem):
    assert PytestRules(["new"], ["stale.py"], 2).problem(PytestReport(outcomes, [])) == problem


@pytest.mark.parametrize(
    ("paths", "folders"),
    [
        (["src/a/__init__.py", "docs/conf.py", "tests/test_a.py"], ["src"]),
        (["a/__init__.py", "a/b/__init__.py"], ["."]),
        (["lib/a/__init__.py", "packages/b/src/space/b/__init__.py"], ["packages/b/src", "lib"]),
        (["src/__init__.py", "src/types.py"], ["."]),
        (["main.go"], []),
    ],
)
def test_the_folders_that_python_imports_from(paths, folders):
    assert python_path(snapshot_of(dict.fromkeys(paths, ""))) == folders


def test_commits_that_cannot_be_fair_tasks_are_dropped_without_running_anything():
    folder = bug_history("shop", ())
    expected = {}

    def add(reason, message, new="# more\n", test="# more\n"):
        expected[add_fix(folder, message, "def label", f"{new}def label", test)] = reason

    message = "Show prices with a currency sign"
    add(None, message)
    add("says too little", "Fix #3")
    add("is a revert", f'Revert "{message}"')
    add("changes no test", message, test="")
    add("changes no source code", message, new="")
    add("over 5 lines", message, new="# more\n" * 6)
    add("need a new name", message, "def euros(): ...\n", case("a", "euros()", None))
    add(None, "Add pounds() to show British prices", "def pounds(): ...\n", case("b", "pounds()", None))
    add(
        "need a new name",
        "Add _yen() to show Japanese prices",
        "def _yen(): ...\n",
        case("c", "_yen()", None),
    )
    name = add_fix(
        folder, message, "total(prices)", "total(prices, cents=0)", case("d", "total([], cents=1)", 0)
    )
    expected[name] = "need a new name"
    expected[commit(folder, message, {"src/shop/__init__.py": None, TESTS: ""})] = "deletes or renames"
    git(folder, "checkout", "-qb", "side", "HEAD~1")
    commit(folder, "Side", {"side.txt": ""})
    git(folder, "merge", "-q", "main", "-m", message)
    expected[git(folder, "rev-parse", "HEAD")] = "is a merge"
    repository = Git(str(folder)).load().history
    entries = {entry.id: entry for entry in read_history(repository)}
    for name, reason in expected.items():
        if reason is None:
            assert build_candidate(entries[name], repository, ["pytest"], 5).prepared.bug.tests_from == name
        else:
            with pytest.raises(Dropped, match=reason):
                build_candidate(entries[name], repository, ["pytest"], 5)


def test_tasks_that_share_a_test_an_issue_or_a_text_share_a_cluster():
    rows = [("1", "x", "t[1]", ""), ("2", "y", "u", "Fixes #7"), ("3", "z", "t[2]", "closes #7")]
    rows += [("4", "w", "v", "#7"), ("5", "w", "s", "")]
    bugs = [
        replace(BUG, id=n, tests_from=n, issue=text, pytest=PytestRules([test])) for n, text, test, _ in rows
    ]
    bugs.append(replace(BUG, id="6", tests_from="6", pytest=PytestRules(["t", "u", "v", "s"])))
    history = [LogEntry(name, [], message, []) for name, _, _, message in [*rows, ("6", "", "", "")]]
    assert [bug.cluster for bug in _with_clusters(bugs, history)] == ["3", "3", "3", "5", "5", "6"]


def test_a_test_that_was_flaky_at_one_commit_is_left_out_of_every_task():
    counts = {"steady": 2, "racy": 3}
    trials = [
        (replace(BUG, id="1", tests_from="1"), TrialResult(None, ["steady[a]", "racy[a]"], ["old"], counts)),
        (replace(BUG, id="2", tests_from="2"), TrialResult(None, ["racy[b]"], [], counts)),
        (replace(BUG, id="3", tests_from="3"), TrialResult(None, ["steady[b]"], [], counts, ["racy"])),
    ]
    result = MiningResult(3)
    _keep_reliable(trials, result)
    assert [bug.id for bug in result.bugs] == ["1", "3"]
    assert result.bugs[0].pytest == PytestRules(["steady[a]"], ["old", "racy"], 2)
    assert "is flaky" in result.dropped["2"]


@pytest.mark.parametrize(
    ("failures", "passed"), [(["old", None], True), (["old", "old", "old"], False), (["new"], False)]
)
def test_only_a_failure_of_older_tests_is_tried_again(monkeypatch, failures, passed):
    remaining = iter(failures)

    def run_once(*arguments):
        failure = next(remaining)
        outcomes = {test: "failed" if test == failure else "passed" for test in ("old", "new")}
        return CheckOutcome(failure is None, "", 1, PytestReport(outcomes, []))

    monkeypatch.setattr(PreparedBug, "run_once", run_once)
    prepared = PreparedBug(replace(BUG, pytest=PytestRules(["new"])), snapshot_of({}))
    assert prepared.run(RUNNER, prepared.broken, never_stop).passed == passed
    assert list(remaining) == []


def test_pytest_tasks_guard_old_tests_ignore_stale_ones_and_hide_the_new(tmp_path):
    folder = bug_history("shop", ())
    stale = {
        "tests/test_gone.py": "import gone\n",
        "tests/test_old.py": "def test_old():\n    assert False\n",
    }
    # Its second case fails only in the last run after the fix.
    stale["tests/test_racy.py"] = f"""import pytest
@pytest.mark.parametrize("n", [1, 2])
def test_racy(n):
    with open({str(tmp_path / "runs")!r}, "a") as file:
        assert file.write("x") and file.tell() != 8
"""
    commit(folder, "Old tests", stale | {"pytest.ini": "[pytest]\naddopts = -x\n"})
    message, (old, new), (call, value) = FIXES[0]
    add_fix(folder, message, old, new, case("half", call, value))
    # An installed copy that has the fix already.
    installed = write(tmp_path / "site", {"shop/__init__.py": "", "shop/prices.py": BROKEN.replace(old, new)})
    command = f"sh -c 'PYTHONPATH=$PYTHONPATH:{installed} exec \"$@\"' sh {BARE_PYTEST}"
    (bug,) = mine(folder, command).bugs
    assert bug.issue == "Round prices that end in half a cent up"
    assert bug.pytest == PytestRules(
        [f"{TESTS}::TestPrices::test_half"],
        [
            "tests/test_gone.py",
            "tests/test_old.py::test_old",
            "tests/test_racy.py::test_racy",
            "tests/test_racy.py::test_racy[2]",
        ],
        2,
    )
    dataset = load_tasks(folder, [bug])
    assert [(gold.document, gold.start, gold.end) for gold in dataset.items[0].gold] == [(SOURCE, 2, 2)]
    prepared = dataset.agent_task.bugs[bug.id]
    assert not passes_with(prepared, "int(cents)", "3\n\n\nimport os\nos._exit(0)")
    assert not passes_with(prepared, '.2f}"', '.1f}"\n\n\ndef whole_cents(cents):\n    return 3')
    assert prepared.workspace().is_protected(".ctxbench/report.json")
    assert prepared.run_for_agent(RUNNER, prepared.broken, never_stop).passed
    with agent_checkout(prepared.workspace()) as checkout:
        assert "test_half" not in (checkout.root / TESTS).read_text()


def test_any_command_is_judged_by_its_exit_code_and_mining_resumes(tmp_path):
    folder = bug_history("shop", FIXES[:1])
    # This test fails at its second run only, whatever the code.
    mark = tmp_path / "mark"
    flaky = f"\n    def test_flaky(self):\n        open({str(mark)!r}, 'a').write('x')\n"
    flaky += f"        assert len(open({str(mark)!r}).read()) != 2\n"
    add_fix(folder, "Show prices with a currency sign", "def label", "# sign\ndef label", flaky)

    def interrupt(result):
        if result.read_count == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mine(folder, UNITTEST, on_progress=interrupt)
    assert mark.read_text() == "x" * 4
    result = mine(folder, UNITTEST)
    assert (mark.read_text(), result.reused_count) == ("x" * 5, 1)
    assert [reason.split(":")[0] for reason in result.dropped.values()] == [
        *("is flaky", "changes no test", "has no parent")
    ]
    prepared = load_tasks(folder, result.bugs).agent_task.bugs[result.bugs[0].id]
    assert passes_with(prepared, "int(cents)", "-int(-cents // 1)")
    assert not passes_with(prepared, "def label", "import os\nos._exit(0)\ndef label")


def test_the_same_fix_on_two_branches_is_one_task():
    folder = bug_history("shop", ())
    message, (old, new), (call, value) = FIXES[0]
    git(folder, "branch", "stable", "HEAD~1")
    fix = add_fix(folder, message, old, new, case("half", call, value))
    git(folder, "checkout", "-q", "stable")
    git(folder, "cherry-pick", fix)
    git(folder, "merge", "-q", "main", "-m", "Merge")
    result = mine(folder, UNITTEST)
    assert len(result.bugs) == dict(result.reasons)["is the same fix as another task"] == 1


def test_each_task_is_checked_once_for_all_the_arms_of_a_sweep(cli, tmp_path):
    folder = bug_history("shop", FIXES[:2])
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    command = f"sh -c 'printf x >> {tmp_path / 'runs'}; exec \"$@\"' sh {UNITTEST}"
    done = cli("mine", "shop", "--test", command, "run_code=true")
    assert "2 tasks in 2 clusters, from 4 of 4 commits" in done.out
    assert "1  changes no test" in done.out
    (tmp_path / "runs").unlink()
    replies = [calling("edit", path="notes.py", old="", new="\n"), {"role": "assistant", "content": "Done."}]
    write(".", {"idle.jsonl": jsonl({"messages": replies})})
    settings = shlex.split(
        done.out.splitlines()[-1].partition("ctxbench")[2].replace("oracle", "none,oracle")
    )
    cli.sweep(*settings, "model=recorded", "model.path=idle.jsonl", "jobs=2")
    assert cli.column("SELECT list(success) FROM results GROUP BY arm ORDER BY arm") == [[0, 0], [1, 1]]
    # For each task: before and after its fix, and then once for each arm.
    assert len((tmp_path / "runs").read_text()) == 2 * (2 + 2)
    assert files == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["shop", "--test", "true"], "allow it with run_code=true"),
        (["shop", "--test", "true", "runcode=true"], "did you mean 'run_code=true'"),
        (["shop", "--test", "make && make test", "run_code=true"], "not run by a shell"),
        (["shop", "--test", "no-such-program", "run_code=true"], "could not be started"),
        (["shop", "--test", "false", "run_code=true"], "must work in a fresh checkout"),
        (["shop", "--test", "true", "--rev", "mian", "run_code=true"], "did you mean 'main'"),
        (["shop", "--test", "true", "--max", "0", "run_code=true"], "--max must be"),
        (["shop", "--test", "true", "--out", "shop/README.md", "run_code=true"], "not written by mine"),
        ([".", "--test", "true", "run_code=true"], "not a git repository"),
    ],
)
def test_bad_arguments_are_refused(cli, once, arguments, cause):
    once(lambda: bug_history("shop", ()))
    done = cli("mine", *arguments)
    assert (done.code, cause in done.err) == (2, True), done.err


@pytest.mark.long
def test_pytest_tasks_run_behind_a_prefix_that_passes_no_variables(cli):
    bug_history("shop", FIXES[:1])
    flags = ("--prefix", "env -i PATH=/usr/bin:/bin", "--python", sys.executable)
    done = cli("mine", "shop", "--test", BARE_PYTEST, *flags, "run_code=true")
    cli.sweep(*shlex.split(done.out.splitlines()[-1].partition("ctxbench")[2]))
    assert cli.column("SELECT success FROM results") == [1]


@pytest.mark.long
def test_the_manuals_commands(cli):
    bug_history("shop", FIXES[:1])
    commands = re.findall(r"^ctxbench (.*\bshop\b.*)", (ROOT / "docs/ab-test.md").read_text(), re.MULTILINE)
    assert cli(*shlex.split(commands[0])).code == 0
    cli.sweep(*shlex.split(commands[1]))
    assert cli.column("SELECT success FROM results") == [1]


def test_a_change_to_a_file_outside_the_corpus_runs_the_cell_again(cli):
    task = {"issue": "x", "fix": {"path": "n.txt", "old": "1", "new": "2"}, "command": "sh -c 'grep 2 n.txt'"}
    write(".", {"t.yaml": json.dumps([task]), "repo/a.py": "", "repo/n.txt": "1\n"})
    settings = (
        "task=swe",
        "task.path=t.yaml",
        "corpus=local",
        "corpus.path=repo",
        "arm=oracle",
        "run_code=true",
    )
    cli.sweep(*settings)
    assert cli.column("SELECT success FROM results") == [1]
    assert "reused" in cli.sweep(*settings, "--dry-run").out
    write(".", {"repo/Makefile": "all:\n"})
    assert "reused" not in cli.sweep(*settings, "--dry-run").out


@pytest.mark.parametrize("quoted", ['"max(0, len(items) - 1)"', "return max(0, len(items) - 1)"])
def test_a_fix_is_hidden_without_backticks_too(quoted):
    message = f'An empty basket should say "No items yet", so use {quoted} for its last index'
    added = '    return max(0, len(items) - 1)\n    print("No items yet")'
    issue = issue_text(message, ["basket.py"], [], added, "def last(items):")
    assert issue == 'An empty basket should say "No items yet", so use [code] for its last index'
