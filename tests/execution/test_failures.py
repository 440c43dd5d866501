import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import add_arm, eventually, is_gone, jsonl, write


@pytest.fixture
def three_questions():
    """Overrides for three questions, of which the second is `check_in`."""
    gold = ["shelf/loans/desk.py"]
    questions = [{"query": query, "gold": gold} for query in ("check_out", "check_in", "renew_loan")]
    write(".", {"q.jsonl": jsonl(*questions)})
    return "task=labelled", "task.path=q.jsonl"


def test_two_failures_are_both_shown_and_stored_and_the_third_cell_is_kept(cli):
    add_arm("raises", index="raise RuntimeError('no index today')")
    add_arm("dies", index="import ctypes; ctypes.string_at(0)")
    result = cli.sweep("arm=raises,grep,dies", "limit=3", code=1)
    assert "no index today" in result.out
    assert "signal 11" in result.out
    assert cli.column("SELECT status FROM cells") == ["failed", "ok", "failed"]
    assert cli.column("SELECT acc_at_1 FROM summary") == [None, 1, None]
    assert cli("verify").code == 0
    cli.sweep("arm=raises,grep,dies", "limit=3", code=1)
    assert cli.column("SELECT reused FROM cells") == [False, True, False]


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("raise KeyError(query)", "error"),
        ("sys.exit(0)", "error"),
        ("os._exit(3)", "error"),
        ("return None", "error"),
        ("return [Hit('shelf/app.py', 0, 5)]", "error"),
        ("return Reply(self.find(query), status='parse_failure')", "parse_failure"),
        ("re.match('(a+)+b', 'a' * 99)", "timeout"),
        ("return []", "empty"),
        ("return [Hit('desk.py')]", "degraded"),
    ],
)
def test_one_bad_item_scores_zero_and_the_rest_still_run(cli, three_questions, fault, status):
    add_arm("mine", f"if query == 'check_in':\n    {fault}\nreturn self.find(query)")
    timeout = 2 if status == "timeout" else 30
    cli.sweep("arm=mine", f"timeout.query={timeout}", *three_questions)
    rows = cli.sql("SELECT status, acc_at_1, latency_ms FROM results")
    assert [(row["status"], row["acc_at_1"]) for row in rows] == [("ok", 1), (status, 0), ("ok", 1)]
    assert rows[1]["latency_ms"] > 0
    assert cli.column("SELECT acc_at_1 FROM summary") == [pytest.approx(2 / 3)]


def test_unsupported_is_null_and_not_zero(cli, three_questions):
    add_arm("mine", "return Reply(status='unsupported') if query == 'check_in' else self.find(query)")
    cli.sweep("arm=mine", *three_questions)
    assert cli.column("SELECT acc_at_1 FROM results") == [1, None, 1]


@pytest.mark.parametrize(("search", "reason"), [("1 / 0", "every item failed"), ("os._exit(1)", "gave up")])
def test_an_arm_that_never_works_fails_its_cell(cli, search, reason):
    add_arm("mine", search)
    assert reason in cli.sweep("arm=mine", "limit=20", code=1).out


def test_a_hung_index_times_out_and_leaves_no_child(cli):
    child = "import subprocess; child = subprocess.Popen(['sleep', '600'], start_new_session=True)"
    child += "; open('pid', 'w').write(str(child.pid))"
    add_arm("hangs", index=f"{child}\ntime.sleep(600)")
    assert "timeout.cell" in cli.sweep("arm=hangs,blind", "timeout.cell=4", "limit=2", code=1).out
    assert cli.column("SELECT status FROM cells") == ["failed", "ok"]
    eventually(lambda: is_gone(int(Path("pid").read_text())))


def test_unavailable_and_not_applicable_are_not_failures(cli):
    add_arm("missing", index="raise Unavailable('install it first')")
    write(".", {"go/a.go": "package a\n"})
    result = cli.sweep("corpus=toy,local", "corpus.path=go", "arm=missing")
    assert cli.column("SELECT status FROM cells") == ["unavailable", "not_applicable"]
    assert "install it first" in result.out


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_sweep_leaves_no_process_and_keeps_finished_cells(cli, stop_signal):
    add_arm("slow", index="open('part', 'w').write(str(os.getpid())); os.rename('part', 'pid'); 9**9**99")
    command = [sys.executable, "-m", "runner", "-m", "arm=grep,slow", "tokenizer=chars4"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as sweep:
        eventually(Path("pid").exists)
        sweep.send_signal(stop_signal)
        assert "Traceback" not in sweep.communicate()[1]
    eventually(lambda: is_gone(int(Path("pid").read_text())))
    if stop_signal != signal.SIGKILL:
        assert (sweep.returncode, os.listdir("outputs/work")) == (130, [])
    assert cli("verify").code == 0
    cli.sweep("arm=grep")
    assert cli.column("SELECT reused FROM cells") == [True]
