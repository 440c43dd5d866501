"""`compare` as a user runs it."""

import csv
import json
import random
from pathlib import Path

import pytest
from scipy.stats import ttest_1samp
from test_docs import follow

from mocks.real_runs import atif, table, trial
from runner.cli.compare import arm_names
from scripts import complexity_trap
from support import HOSTILE, dataset, write

TASKS = 200
HEADER = "arm,instance_id,cost,resolved"


def runs(arm, share=1.0, change=lambda number, usd, solved: (usd, solved), tasks=range(TASKS)):
    """The baseline solves the even tasks. A candidate costs a share of it."""
    rows = []
    for number in tasks:
        usd = share * (1 + random.Random(number).random())
        rows.append((arm, f"task-{number}", *change(number, usd, int(number % 2 == 0))))
    return rows


def compare(cli, rows, *flags, header=HEADER, code=0):
    done = cli("compare", table("t.csv", header, rows), "--arm", "arm", "--baseline", "base", *flags)
    assert done.code == code, done.err
    return done


def verdicts(cli):
    return {row["name"]: row for row in cli.sql("FROM verdicts")}


def test_only_an_arm_that_really_saves_wins(cli):
    rows = [
        *runs("base"),
        *runs("cheaper", 0.5),
        *runs("same"),
        *runs("quits", 0.01, lambda n, usd, solved: (usd, 0)),
        # It has no row for a fifth of the tasks that the baseline solved.
        *runs("drops", 0.5, tasks=[n for n in range(TASKS) if n % 10]),
        *runs("crashes", 0.5, lambda n, usd, solved: (usd, solved) if n % 4 else ("", "")),
        # It saves only by never starting the tasks that the baseline failed.
        *runs("skips", 1, lambda n, usd, solved: (usd * solved, solved)),
        *runs("unpriced", 0),
        *runs("elsewhere", 0.5, tasks=range(TASKS, TASKS + 5)),
    ]
    done = compare(cli, rows, "--out", "page.md")
    found = verdicts(cli)
    assert {name: row["verdict"] for name, row in found.items()} == {
        "cheaper": "win",
        "same": "no_gain",
        "quits": "quality_loss",
        "drops": "inconclusive",
        "crashes": "quality_loss",
        "skips": "inconclusive",
        "unpriced": "not_comparable",
        "elsewhere": "not_comparable",
    }
    assert (found["cheaper"]["saving"], found["cheaper"]["unit"]) == (pytest.approx(0.5), "usd")
    assert (found["drops"]["saving"], found["drops"]["items"]) == (pytest.approx(0.5), 180)
    assert "a change in success of -10.0 points" in found["drops"]["reason"]
    assert "Adopt cheaper in place of base" in done.out
    assert "drops: no run of task-0, task-10," in done.out
    assert "Figures are reported" in Path("page.md").read_text()

    savings = [-row[2] for row in runs("cheaper", 0.5)]
    costs = {row["name"]: row for row in cli.sql("FROM differences WHERE metric = 'cost_usd'")}
    row = costs["cheaper"]
    interval = ttest_1samp(savings, 0).confidence_interval()
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(interval, rel=1e-5)
    # The table of differences has the gate's own figures, even where costs are missing.
    for row in (costs["crashes"], costs["drops"]):
        check = found[row["name"]]["checks"][0]
        assert (row["baseline_mean"], row["mean"]) == pytest.approx((check["baseline"], check["candidate"]))


@pytest.mark.long
def test_a_smaller_sample_can_win_if_it_was_meant(cli):
    compare(cli, [*runs("base"), *runs("some", 0.5, tasks=range(120))], "--ignore-unpaired")
    assert cli.column("SELECT verdict FROM verdicts") == ["win"]


@pytest.mark.long
def test_groups_are_separate_questions_and_weak_baselines_prove_nothing(cli):
    def rarely(number, usd, solved):
        return usd, int(number < 4)

    def crashing(number, usd, solved):
        return usd, "error" if number % 10 == 0 else solved

    def losing(number, usd, solved):
        return usd, 0 if number % 10 == 2 else solved

    by_model = {
        "one": [*runs("base"), *runs("x", 0.5), *runs("x", 0.7)],
        "two": [*runs("base"), *runs("x", 0.95), *runs("y", 1.5)],
        "weak": [*runs("base", 1, rarely), *runs("x", 0.01, lambda n, usd, solved: (usd, 0))],
        # The baseline's crashes hide as many losses on other tasks.
        "hidden": [*runs("base", 1, crashing, range(900)), *runs("x", 0.5, losing, range(900))],
    }
    rows = [(*row, model) for model, model_rows in by_model.items() for row in model_rows]
    compare(cli, rows, "--group", "model", header=f"{HEADER},model")
    found = verdicts(cli)
    one = found["x model=one"]
    assert (one["verdict"], one["items"], one["saving"]) == ("win", TASKS, pytest.approx(0.4))
    assert (one["alpha"], found["x model=two"]["alpha"]) == (0.04, 0.02)
    assert found["x model=weak"]["verdict"] == "not_comparable"
    assert [caveat["kind"] for caveat in found["x model=hidden"]["caveats"]] == ["not_a_win"]


def test_harbor_jobs_with_a_tool(cli):
    for number in range(3):
        trial(f"plain/{number}", f"t{number}", 1, atif(2))
        trial(f"used/{number}", f"t{number}", 1, atif(0.5, subagent_usd=0.25))
        trial(f"unused/{number}", f"t{number}", 1, atif(1))
        trial(f"guessed/{number}", f"t{number}", 1, model="gpt-4o", n_input_tokens=1000)
    trial("guessed/log", "t0", 1, atif(1), model="gpt-4o")
    done = cli("compare", "plain", "used", "unused", "guessed", "--tool", "rg")
    assert "Which spending moved" in done.out and "Figures are billed" in done.out
    found = verdicts(cli)
    assert found["used"]["saving"] == pytest.approx(0.625)
    assert found["unused"]["reason"].startswith("the agent never called the tool")
    assert found["guessed"]["reason"] == "its costs are estimated and the baseline's are billed."
    moved = "SELECT sum(difference) FROM differences WHERE name = 'used' AND metric LIKE 'spend.%'"
    assert cli.column(moved) == [pytest.approx(-1.25)]
    cli("export", "--out", "a.json", "--without-queries")
    assert cli("verify", "a.json").code == cli("verify").code == 0
    assert "Fix it" not in Path("a.json").read_text()
    assert "plain,used,unused,guessed" in cli("list", "runs").out


@pytest.mark.long
def test_a_spec_sets_the_rules_and_diff_notices_a_dearer_arm(cli):
    write(".", {"s.yaml": "primary: {metric: cost_usd, improve_by: 0.6}\nrequire: {x: win}\nlook: 2\n"})
    done = compare(cli, [*runs("base"), *runs("x", 0.5)], "--spec", "s.yaml", code=1)
    assert "required: x must be win, and is no_gain" in done.err
    assert cli.column("SELECT alpha FROM verdicts") == [0.0075]
    cli("export", "--out", "a.json")
    compare(cli, [*runs("base"), *runs("x", 0.6)])
    done = cli("diff", "a.json", "latest")
    assert done.code == 1 and "1 regression" in done.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.csv", "needs --arm COLUMN and --baseline VALUE"),
        ("t.csv --arm arm --baseline bse", "did you mean 'base'"),
        ("t.csv --arm arm --baseline base --cost price", "'price'"),
        ("t.csv --arm arm --baseline base --tool rg", "--tool needs trajectories"),
        ("t.csv --arm arm --baseline base --spec s.yaml", "task=compare does not produce evidence"),
        ("t.csv t.csv", "differ in arm"),
        (". . --outcomes t.csv", "once for each of the 2 arms"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(cli, arguments, message):
    table("t.csv", HEADER, [*runs("base", tasks=[1]), *runs("x", tasks=[1])])
    write(".", {"s.yaml": "gates: [{metric: evidence}]\n"})
    done = cli("compare", *arguments.split())
    assert done.code == 2 and message in done.err
    assert not Path("outputs").exists()


def test_arms_are_named_by_what_tells_their_paths_apart():
    assert arm_names(["jobs/a/", "jobs/b"]) == ["a", "b"]
    assert arm_names(["a/out", "b/out", "b/out"]) == ["a/out", "b/out", "b/out (2)"]


@pytest.mark.long
def test_names_stay_text_in_the_page(cli):
    name = f"{HOSTILE} $x^$"
    rows = [
        {"arm": arm, "task": f"{name}{n}", "cost": 1, "solved": n == (arm == name)}
        for arm in ("base", name)
        for n in range(3)
    ]
    write(".", {"t.json": json.dumps(rows)})
    done = cli("compare", "t.json", "--arm", "arm", "--baseline", "base", "--out", "page.html")
    assert done.code == 0 and "\x1b" not in done.out
    assert "<script>alert" not in Path("page.html").read_text()


def test_the_guide(cli):
    for number in range(2):
        trial(f"jobs/plain/{number}", f"t{number}", 1, atif(2))
        trial(f"jobs/with-rtk/{number}", f"t{number}", 1, atif(1, "rtk ls"))
    rows = [*runs("raw", tasks=range(250)), *runs("summary", 0.5, tasks=range(250))]
    table("runs.csv", "strategy,instance_id,cost,resolved", rows)
    header = "strategy,instance_id,cost,resolved,summary_cost,model"
    table("models.csv", header, [(*row, 0, model) for row in rows[::50] for model in "ab"])
    follow(cli, "compare.md")


@pytest.mark.long
def test_the_papers_differences_are_reproduced(cli, capsys):
    folder = dataset("complexity_trap")
    assert complexity_trap.compare(folder) == 0
    capsys.readouterr()
    ours = {
        (row["setting"], row["arm"], row["metric"]): row["difference"] for row in cli.sql("FROM differences")
    }
    papers = list(csv.DictReader((folder / complexity_trap.DIFFERENCES).read_text().splitlines()))
    assert len(papers) == 10
    for row in papers:
        key = f"model={row['group'][4:]}", row["strategy"]
        assert ours[*key, "success"] == pytest.approx(float(row["solve_rate_diff"]), abs=0.003)
        assert ours[*key, "cost_usd"] == pytest.approx(float(row["mean_cost_diff"]), abs=0.01)


def test_repeats_that_are_missing_or_have_no_cost_are_not_hidden(cli):
    def no_cost(number, usd, solved):
        return "", solved

    rows = [*runs("base"), *runs("base"), *runs("once", 0.5), *runs("blank", 0.5), *runs("blank", 1, no_cost)]
    compare(cli, rows)
    found = verdicts(cli)
    assert found["blank"]["verdict"] == "not_comparable"
    assert "(200) it has fewer runs than the baseline" in found["once"]["reason"]
