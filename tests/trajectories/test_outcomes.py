"""Reading real runs from tables, Harbor jobs, and logs with SWE-bench's reports."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from mocks.real_runs import atif, mini_log, table, trial
from runner.errors import InputError
from runner.io.records import Record
from runner.trajectories.outcomes.columns import NamedColumns
from runner.trajectories.outcomes.folder import ArmPath, ArmReader
from runner.trajectories.outcomes.logged_runs import LogSettings
from runner.trajectories.outcomes.table import RowChoice, read_groups
from runner.trajectories.outcomes.values import read_amounts, read_outcome
from runner.trajectories.spending.rows import AuditSettings
from support import jsonl, unpacked, write


def amounts(*cells):
    return read_amounts([Record(f"row {n}", {"cost": cell}) for n, cell in enumerate(cells, 1)], "cost")


def read_arm(path, outcomes=None, tools=(), prices=None, **named):
    reader = ArmReader(NamedColumns(**named), RowChoice(), LogSettings(AuditSettings(prices or {}), tools))
    return reader.read(ArmPath("arm", Path(path), outcomes and Path(outcomes)))


def facts(arm):
    return sorted(((run.task, run.success, run.usd and round(run.usd, 6)) for run in arm.runs), key=str)


def groups(path="t.csv", costs=(), **choice):
    return read_groups(Path(path), "arm", "a", NamedColumns(costs=costs), RowChoice(**choice))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "US$ 2", "3 USD", "1e-05", ".5", "$ -"], [1234.5, 2, 3, 1e-5, 0.5, 0]),
        (["1.234,50", "0,45", "1\u00a0234,5", "1,234"], [1234.5, 0.45, 1234.5, 1.234]),
        (["1,234", "0.45"], [1234, 0.45]),
        (["1.234", "2"], [1.234, 2]),
        ([1.234, 2, None, "", "NaN", "#N/A", float("nan")], [1.234, 2, *[None] * 5]),
    ],
)
def test_amounts_as_people_write_them(cells, expected):
    assert amounts(*cells) == expected


@pytest.mark.parametrize(
    "cell", ["-1", -0.5, "(1.20)", "inf", float("inf"), "1e999", "€3", "1.2.3", "1,234", True]
)
def test_an_amount_that_is_wrong_or_ambiguous_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match=r"^row 2: cost is"):
        amounts("7", cell)


def test_outcomes_as_people_write_them():
    cells = [True, "TRUE", "yes", "1.0", 1, "Resolved", False, "no", "0,0", "0.5", "50%", "timeout", None]
    outcomes = [read_outcome(Record("", {"ok": cell}), "ok") for cell in cells]
    assert [success for success, _ in outcomes] == [*[1] * 6, 0, 0, 0, 0.5, 0.5, 0, None]
    assert [error for _, error in outcomes if error] == ["timeout"]
    for cell in ("2", "-1", "maybe"):
        with pytest.raises(InputError, match="expected true or false"):
            read_outcome(Record("", {"ok": cell}), "ok")


def test_every_format_of_a_table_gives_the_same_runs():
    rows = [
        {"arm": arm, "Task ID": 7, "Cost ($)": usd, "resolved": True}
        for arm, usd in (("a", 1.5), ("b", 1e-5))
    ]
    excel = "\ufeffRuns\r\nArm;Task ID;Cost ($);Resolved\r\na;7;1,5;TRUE\r\nb;7;0,00001;TRUE\r\n"
    write(".", {"t.csv": excel, "t.jsonl": jsonl(*rows), "t.json": json.dumps({"id": 1, "runs": rows})})
    duckdb.connect().execute("COPY (FROM 't.jsonl') TO 't.parquet'")
    for name in ("t.csv", "t.jsonl", "t.json", "t.parquet"):
        (group,) = groups(name)
        assert [facts(group.baseline), facts(group.candidates[0])] == [[("7", 1, 1.5)], [("7", 1, 1e-5)]]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("task,cost,summary_cost,resolved", "add `--cost cost --cost summary_cost`"),
        ("task,cost_cents,x,resolved", "add --cost with one of"),
        ("task,cost,passed,resolved", "passed and resolved could each be meant; add --success"),
        ("thing,cost,x,resolved", "add --item with one of"),
    ],
)
def test_an_ambiguous_table_says_what_to_add(header, message):
    table("t.csv", f"arm,{header}", [("a", "t", 1, 0, 1), ("b", "t", 1, 0, 1)])
    with pytest.raises(InputError, match=message):
        groups()


def test_a_blank_or_free_solution_has_an_unknown_cost_and_a_blank_minor_part_is_zero():
    rows = [
        ("a", "t", 2, "", 1),
        ("b", "t", 1, 0.25, 1),
        ("b", "u", "", 0, 1),
        ("b", "v", 0, 0, 1),
        ("b", "w", 0, 0, 0),
    ]
    table("t.csv", "arm,task,cost,extra,resolved", rows)
    (group,) = groups(costs=["extra", "cost"])
    assert facts(group.baseline) == [("t", 1, 2)]
    assert facts(group.candidates[0]) == [("t", 1, 1.25), ("u", 1, None), ("v", 1, None), ("w", 0, 0)]


def test_a_copied_row_counts_once_and_a_repeat_twice():
    rows = [("a", "t", 1, 1, 1), ("a", "t", 1, 1, 1), ("b", "t", 1, 1, 1), ("b", "t", 2, 1, 1)]
    table("t.csv", "arm,task,trial,cost,resolved", rows)
    (group,) = groups()
    assert (len(group.baseline.runs), len(group.candidates[0].runs)) == (1, 2)
    assert group.baseline.notes == ["rows that copy another in every column, and count once: 1"]


@pytest.mark.parametrize("column", ["model_name", "brain"])
def test_several_models_are_not_averaged_unasked(column):
    rows = [(arm, task, model, 1, 1) for arm in "ab" for task in "tuvw" for model in ("big", "small")]
    table("t.csv", f"arm,task,{column},cost,resolved", rows)
    with pytest.raises(InputError, match=f"add --group {column}"):
        groups()
    assert [group.name for group in groups(groups=[column])] == [f"{column}=big", f"{column}=small"]
    assert len(groups(where=[f"{column}=b*"])[0].baseline.runs) == 4
    assert len(groups(repeats=[column])[0].baseline.runs) == 8


def test_a_harbor_job():
    write("job", {"result.json": '{"n_total_trials": 7}', "config.json": "{}"})
    trial("job/a__1", "a", 1, atif(1, subagent_usd=0.5), cost_usd=1)
    # The agent's own log of the same requests.
    write("job/a__1", {"agent/mini-swe-agent.trajectory.json": mini_log(1)})
    trial("job/a__2", "a", 0, atif(1, "cd x && rtk git status"), cost_usd=3)
    trial("job/b__1", "b", 1, atif(1), error="AgentTimeoutError")
    write("job/b__1", {"agent/trajectory.summarization-1-summary.json": json.dumps(atif(0.25, session="x"))})
    trial("job/c__1", "c", None, error="EnvironmentStartTimeoutError")
    trial("job/d__1", "d", {"reward": 0.5, "style": 7}, cost_usd=2)
    write("job/e__1", {"config.json": '{"task": {"path": "tasks/e"}}', "trial.log": ""})
    arm = read_arm("job", tools=["rtk *"])
    assert facts(arm) == [
        ("a", 0, 3),
        ("a", 1, 1.5),
        ("b", 1, 1.25),
        ("c", 0, None),
        ("d", 0.5, 2),
        ("e", 0, None),
    ]
    assert [run.task for run in arm.runs if run.has_crashed] == ["c", "e"]
    assert [run.called_tool for run in arm.runs[:3]] == [False, True, False]
    assert [sum(run.usd_by_source.values()) for run in arm.runs[:3]] == pytest.approx([1.5, 3, 1.25])
    assert read_arm("job/result.json", tools=["rg"]).runs[0].called_tool
    with pytest.raises(InputError, match="add --success with one of: reward"):
        read_arm("job", success="style")


def test_harbors_copy_of_a_fenced_command_is_a_call():
    trajectory = atif(1)
    trajectory["agent"]["name"] = "mini-swe-agent"
    trajectory["steps"][1] |= {"message": "Looking.\n```bash\nrg needle\n```", "tool_calls": None}
    trial("job/a", "a", 1, trajectory)
    trajectory["agent"]["name"] = "another"
    trial("job/b", "b", 1, trajectory)
    assert [run.called_tool for run in read_arm("job", tools=["rg"]).runs] == [True, None]


def test_a_trial_with_only_tokens_is_estimated_and_needs_a_price():
    trial("job/a", "a", 1, n_input_tokens=2_000_000, n_output_tokens=1_000_000)
    trial("logged/a", "a", 1, atif(None))
    for job in ("job", "logged"):
        with pytest.raises(InputError, match="no price is known for homemade"):
            read_arm(job)
    prices = {"homemade": {"input": 1, "output": 10}}
    runs = [read_arm(job, prices=prices).runs[0] for job in ("job", "logged")]
    assert [(run.usd, run.basis) for run in runs] == [(12, "estimated"), (pytest.approx(0.002), "billed")]


def test_a_job_of_two_models_is_refused():
    trial("job/a", "a", 1, cost_usd=1)
    trial("job/b", "a", 1, model="other", cost_usd=1)
    with pytest.raises(InputError, match="not repeats of one arm"):
        read_arm("job")


@pytest.mark.parametrize(
    "reports",
    [
        {
            "m.run.json": {
                "resolved_ids": ["a"],
                "unresolved_ids": [],
                "error_ids": ["b"],
                "empty_patch_ids": ["c"],
            }
        },
        {"results/results.json": {"resolved": ["a"], "no_generation": ["c"], "no_logs": []}},
        {f"logs/{task}/report.json": {task: {"resolved": task == "a"}} for task in "abc"},
        {"outcomes.csv": "instance_id,resolved\na,True\nb,False\nc,False\n"},
    ],
)
def test_logs_with_each_kind_of_report(reports):
    write("run", {f"{task}/{task}.traj.json": mini_log(2) for task in "ab"} | {"preds.json": '{"a": {}}'})
    write(
        "run", {name: text if isinstance(text, str) else json.dumps(text) for name, text in reports.items()}
    )
    arm = read_arm("run")
    assert facts(arm) == [("a", 1, 2), ("b", 0, 2), ("c", 0, None)]
    assert [run.gave_up for run in arm.runs] == [False, False, True]


def test_failures_are_kept_where_a_report_names_only_successes():
    write(
        "run",
        {f"{task}/log.traj.json": mini_log(1) for task in "abc"} | {"results.json": '{"resolved": ["a"]}'},
    )
    assert facts(read_arm("run")) == [("a", 1, 1), ("b", 0, 1), ("c", 0, 1)]


def test_repeats_have_their_own_reports_and_a_copy_is_no_repeat():
    write("run/1", {"a.traj.json": mini_log(1), "copy/a.traj.json": mini_log(1), "b.traj.json": mini_log(1)})
    write("run/2", {"a.traj.json": mini_log(3, "LimitsExceeded")})
    table("run/1/o.csv", "instance_id,resolved", [("a", 1), ("b", 1)])
    table("run/2/o.csv", "instance_id,resolved", [("a", 0), ("b", 0)])
    arm = read_arm("run")
    assert facts(arm) == [("a", 0, 3), ("a", 1, 1), ("b", 0, None), ("b", 1, 1)]
    assert [run.usd for run in arm.runs if run.has_no_answer] == [pytest.approx(3)]
    table("run/2/other.csv", "instance_id,resolved", [("a", 1)])
    with pytest.raises(InputError, match="disagree on a"):
        read_arm("run")


def test_logs_need_outcomes_that_name_them():
    write("run", {"a.traj.json": mini_log(1)})
    with pytest.raises(InputError, match="nothing says which tasks were solved"):
        read_arm("run")
    with pytest.raises(InputError, match="no log is named after a task"):
        read_arm("run", table("o.csv", "task,solved", [("b", 1)]))
    assert facts(read_arm("run/a.traj.json", table("o.csv", "task,solved", [("a", 1)]))) == [("a", 1, 1)]


def test_a_real_conversations_subagents_count_in_its_run():
    folder = unpacked("formats") / "claude-subagents"
    (main,) = folder.glob("*.jsonl")
    # Only the main log is named after the task, so the subagents are found by their parent.
    shutil.move(main, folder / "task-1.jsonl")
    (run,) = read_arm(folder, table("o.csv", "task,solved", [("task-1", 1)])).runs
    assert (run.steps, run.tokens) == (83, 2_546 + 2_455_695 + 398_573 + 53_458)


def test_equal_rows_are_repeats_unless_a_column_numbers_them():
    table(
        "t.csv",
        "arm,task,cost,resolved",
        [("a", "t", 1, 1), ("b", "t", 3, 0), ("b", "t", 3, 0), ("b", "t", 1, 1)],
    )
    assert [run.success for run in groups()[0].candidates[0].runs] == [0, 0, 1]


def test_a_blank_is_no_saving_on_a_part_that_the_baseline_pays_for():
    table("t.csv", "arm,task,input,output,resolved", [("a", "t", 3, 2, 1), ("b", "t", 3, "", 1)])
    with pytest.raises(InputError, match="output is blank, but is 40% of the baseline's cost"):
        groups(costs=["input", "output"])


@pytest.mark.parametrize(("cost", "steps"), [("0,25", "1.500"), ("0.25", "1,500")])
def test_a_tables_other_columns_settle_what_a_separator_means(cost, steps):
    write(".", {"t.csv": f"arm;task;cost;resolved;steps\na;t;{cost};yes;{steps}\nb;t;1;yes;3\n"})
    (run,) = groups()[0].baseline.runs
    assert (run.usd, run.steps) == (0.25, 1500)


def test_arms_that_differ_only_in_spelling_get_a_warning(cli):
    write(".", {"t.csv": "arm,task,cost,resolved\na,t,1,yes\nmask,t,1,yes\nMask.,t,1,yes\n"})
    result = cli("compare", "t.csv", "--arm", "arm", "--baseline", "a")
    assert "both 'mask' and 'Mask.', which count as two arms" in result.err
