import difflib
import json
import os

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.evaluation.gold.patches import changed_lines, read_patch
from runner.tasks.leaks import naming_tags
from support import add_arm, commit, git, jsonl, write

BEFORE = "".join(f"value_{n} = compute({n})\n" for n in range(1, 21))
AFTER = BEFORE.replace("compute(9)", "compute(-9)")


def patch(before, after, path="pkg/a.py"):
    lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}")
    return "".join(lines)


def instance(name="i1", fix=None, **fields):
    return {
        "instance_id": name,
        "problem_statement": "value is wrong",
        "patch": fix or patch(BEFORE, AFTER),
        **fields,
    }


def run_issues(cli, path, *overrides, code=0):
    return cli.sweep(
        "task=issues", f"task.path={path}", "corpus=local", "corpus.path=repo", *overrides, code=code
    )


def gold_lines(cli):
    return cli.column("SELECT [[g.first_line, g.last_line] FOR g IN gold_spans] FROM results")


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (AFTER, {9}),
        (BEFORE.replace("value_5 ", "new = 1\nvalue_5 "), {4, 5}),
        ("new = 1\n" + BEFORE, {1}),
        (BEFORE + "new = 1\n", {20}),
        (BEFORE.replace("value_3 = compute(3)\nvalue_4 = compute(4)\n", ""), {3, 4}),
    ],
)
def test_gold_lines_are_found_by_their_text(after, expected):
    (fix,) = read_patch(patch(BEFORE, after))
    (hunk,) = fix.hunks
    assert changed_lines(hunk, BEFORE.splitlines()) == expected
    assert changed_lines(hunk, ["# moved"] * 7 + BEFORE.splitlines()) == {n + 7 for n in expected}
    assert changed_lines(hunk, ["other"] * 20) is None


@given(st.sets(st.integers(1, 20), min_size=1))
def test_replaced_lines_are_exactly_the_gold(numbers):
    after = "".join("# new\n" if n in numbers else line for n, line in enumerate(BEFORE.splitlines(True), 1))
    (fix,) = read_patch(patch(BEFORE, after))
    assert set().union(*(changed_lines(hunk, BEFORE.splitlines()) for hunk in fix.hunks)) == numbers


def test_every_format_gives_the_same_items(cli):
    write("repo", {"pkg/a.py": BEFORE})
    row = instance()
    windows_row = {key: value.replace("\n", "\r\n").rstrip() for key, value in row.items()}
    write(".", {"a.jsonl": jsonl(row), "a.json": "\ufeff" + json.dumps([windows_row], indent=1)})
    duckdb.sql("COPY (SELECT *, now() AS created_at FROM 'a.jsonl') TO 'a.parquet'")
    for path in ("a.jsonl", "a.json", "a.parquet"):
        run_issues(cli, path, "arm=oracle")
        assert gold_lines(cli) == [[[9, 9]]]
    assert len(set(cli.column("SELECT items_digest FROM cells", "--run", "all"))) == 1


@pytest.mark.parametrize("after", [AFTER, BEFORE + "added = last()\n"])
def test_a_corpus_that_already_has_the_fix_is_not_applicable(cli, after):
    write(".", {"repo/pkg/a.py": after, "a.jsonl": jsonl(instance(fix=patch(BEFORE, after)))})
    assert "does not hold the code as it was" in run_issues(cli, "a.jsonl").err
    assert cli.column("SELECT status FROM cells") == ["not_applicable"]


@pytest.mark.parametrize("can_update", [True, False])
def test_each_issue_is_asked_at_its_base_commit_oldest_first(cli, can_update):
    moved = "import os\n" + AFTER
    first = commit("repo", "one", {"pkg/a.py": BEFORE})
    second = commit("repo", "two", {"pkg/a.py": moved})
    commit("repo", "three", {"pkg/a.py": "gone\n"})
    later = instance("later", patch(moved, moved.replace("(15)", "(0)")), base_commit=second)
    rows = [later, instance("earlier", base_commit=first), instance("foreign", base_commit="f" * 40)]
    write(".", {"a.jsonl": jsonl(*rows)})
    add_arm("mine", "return [Hit('pkg/a.py', symbol=self.corpus['pkg/a.py'].lines[0])]")
    if can_update:
        with open("arm_mine.py", "a") as file:
            file.write("\n    def update(self, corpus, changed):\n        self.corpus = corpus\n")
    result = run_issues(cli, "a.jsonl", "arm=mine")
    assert cli.column("SELECT item || ': ' || hits[1].symbol FROM results") == [
        "earlier: value_1 = compute(1)",
        "later: import os",
    ]
    assert gold_lines(cli) == [[[9, 9]], [[16, 16]]]
    assert (
        cli.column("SELECT evidence = 1 AND (update_ms IS NULL) = (item = 'earlier') FROM results")
        == [True] * 2
    )
    assert "1, such as foreign" in " ".join(result.out.split())
    assert ("built anew" in result.out) != can_update
    assert git("repo", "status", "--porcelain") == ""


def test_a_corpus_in_a_folder_of_the_repository(cli):
    base = commit("repo", "one", {"pkg/a.py": BEFORE})
    write(".", {"a.jsonl": jsonl(instance(base_commit=base))})
    cli.sweep(
        "task=issues", "task.path=a.jsonl", "corpus=local", f"corpus.path={os.path.join('repo', 'pkg')}"
    )
    assert cli.column("SELECT gold FROM results") == [["a.py"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (jsonl({"instance_id": "x", "patch": ""}), "line 1: instance 'x' has no 'problem_statement'"),
        (jsonl(instance(), instance()), "line 2: the id 'i1' is used twice"),
        (jsonl(instance(fix="just words")), "instance 'i1': the patch is no unified diff"),
        (jsonl(instance(fix=patch(BEFORE, AFTER)[:-60])), "the patch is no unified diff"),
        ("PAR1 cut short", "not a readable Parquet file"),
        ("", "no instances"),
    ],
)
def test_the_error_for_a_bad_instance_gives_the_cause(cli, content, cause):
    write(".", {"repo/pkg/a.py": BEFORE, "a.jsonl": content})
    assert cause in run_issues(cli, "a.jsonl", code=2).err


@pytest.mark.parametrize(
    ("text", "path", "module"),
    [
        ('File "C:\\env\\app\\db\\query.py", line 3', "true", "false"),
        ("from app.db.query import x", "false", "true"),
        ("mydb/query.py or db/query.pyi or query.py", "false", "false"),
    ],
)
def test_queries_that_name_their_gold_are_tagged(text, path, module):
    assert naming_tags(text, ["src/app/db/query.py"]) == {
        "names_gold_path": path,
        "names_gold_module": module,
    }


@pytest.mark.parametrize("flags", [("-C", "-C"), ("-U0",), ("--no-prefix",)])
def test_only_what_a_fix_changed_is_gold_however_git_wrote_it(cli, flags):
    other = BEFORE.replace("value", "other")
    base = commit("repo", "one", {"a/x.py": BEFORE, "source.py": other, "script.py": "run()\n"})
    os.chmod("repo/script.py", 0o755)
    inserted = BEFORE.replace("value_5 ", "new = 1\nvalue_5 ")
    commit("repo", "fix", {"a/x.py": inserted, "copy.py": other + "more = 1\n"})
    write(".", {"a.jsonl": jsonl(instance(fix=git("repo", "diff", *flags, base, "HEAD"), base_commit=base))})
    run_issues(cli, "a.jsonl", "arm=oracle")
    assert cli.column("SELECT gold FROM results") == [["a/x.py"]]
    assert gold_lines(cli) == [[[4, 5]]]


def test_a_late_index_is_waited_for(cli):
    first = commit("repo", "one", {"pkg/a.py": BEFORE})
    second = commit("repo", "two", {"b.py": "x\n"})
    write(".", {"a.jsonl": jsonl(instance("one", base_commit=first), instance("two", base_commit=second))})
    add_arm("late", "return [Hit(d.id) for d in self.corpus]")
    with open("arm_late.py", "a") as file:
        file.write("\n    def update(self, corpus, changed):\n        self.next = corpus\n")
        file.write("\n    def settle(self):\n        self.corpus = self.next\n")
    run_issues(cli, "a.jsonl", "arm=late")
    assert cli.column("SELECT len(ranked) FROM results") == [1, 2]


def test_an_insertion_between_blank_lines_has_gold_with_text():
    before = "first = 1\n\n\nlast = 2\n"
    (fix,) = read_patch(patch(before, "first = 1\n\nnew = 0\n\nlast = 2\n"))
    (hunk,) = fix.hunks
    assert changed_lines(hunk, before.splitlines()) == {1, 4}
