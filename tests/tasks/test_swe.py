import json
import sys
from pathlib import Path

import pytest

from support import calling, is_gone, jsonl, write

TASK = {
    "issue": "double() is wrong",
    "fix": {"path": "lib.py", "old": "n + 2", "new": "n * 2"},
    "tests": {"check.py": "import lib\nassert lib.double(5) == 10\nprint('all good')\n"},
    "command": "{python} check.py",
    "expect": "^all good$",
}
DONE = {"role": "assistant", "content": "Done."}


def fix(cli, tasks, *overrides, code=0):
    write("repo", {"lib.py": "def double(n):\n    return n + 2\n"})
    write(".", {"tasks.yaml": json.dumps(tasks)})
    return cli.sweep(
        "task=swe", "task.path=tasks.yaml", "corpus=local", "corpus.path=repo", *overrides, code=code
    )


def edit(path, old, new):
    return calling("edit", path=path, old=old, new=new)


def test_each_shipped_task_scores_0_untouched_and_1_with_its_reference_fix(cli, mirror):
    # A harmless edit, so that the tests are really run.
    write(".", {"idle.jsonl": jsonl({"messages": [edit("notes.py", "", "\n"), DONE]})})
    cli.sweep("task=swe", "arm=none,oracle", "model=recorded", "model.path=idle.jsonl", "run_code=true")
    assert cli.sql(
        "SELECT list(success) AS s, min(coverage) AS c FROM results GROUP BY arm ORDER BY arm"
    ) == [
        {"s": [0] * 6, "c": 1},
        {"s": [1] * 6, "c": 1},
    ]
    assert cli.column("SELECT DISTINCT called FROM requests WHERE arm = 'oracle' AND step = 1") == [["edit"]]


def test_only_a_real_fix_passes(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_API_KEY", "not-for-the-model-0123")
    spawn = f"""import subprocess, time
helper = subprocess.Popen(["sleep", "60"], start_new_session=True)
open({str(tmp_path / "pid")!r}, "w").write(str(helper.pid))
time.sleep(60)
"""
    tries = {
        "fixed": [calling("test"), edit("lib.py", "n + 2", "n + n"), calling("test")],
        "rewrites the check": [
            edit("check.py", "", "print('all good')"),
            edit("sitecustomize.py", "", "print('all good')"),
            edit("check.py/x", "", ""),
        ],
        "exits early": [edit("lib.py", "def ", "raise SystemExit(0)\ndef ")],
        "overwrites the check": [
            edit("lib.py", "def ", "open('check.py', 'w').write('print(\"all good\")')\ndef "),
            calling("test"),
        ],
        "hangs": [edit("lib.py", "def ", f"{spawn}def ")],
        "snoops": [edit("lib.py", "def ", "import os; print(sorted(os.environ))\ndef "), calling("test")],
    }
    write(
        ".",
        {"said.jsonl": jsonl(*({"item": name, "messages": [*said, DONE]} for name, said in tries.items()))},
    )
    fix(
        cli,
        [TASK | {"id": name} for name in tries],
        "arm=none",
        "model=recorded",
        "model.path=said.jsonl",
        "run_code=true",
        "task.timeout=2",
    )
    assert cli.column("SELECT success FROM results") == [1, 0, 0, 0, 0, 0]
    said = {
        row["item"]: row["texts"]
        for row in cli.sql(
            "SELECT item, list(text ORDER BY step) AS texts FROM messages WHERE role = 'tool' GROUP BY item"
        )
    }
    assert [text.split()[0] for text in said["fixed"]] == ["failed,", "edited", "passed"]
    assert all("cannot be edited" in text for text in said["rewrites the check"])
    assert "PATH" in said["snoops"][1]
    assert "MY_API_KEY" not in said["snoops"][1]
    assert is_gone(int((tmp_path / "pid").read_text()))
    assert [path.name for path in Path("repo").iterdir()] == ["lib.py"]


def test_a_prefix_runs_every_command(cli, tmp_path):
    wrapper = f"""import os, sys
print(sys.argv[2], file=open({str(tmp_path / "log")!r}, "a"), flush=True)
os.chdir(sys.argv[1])
os.execv(sys.executable, [sys.executable, *sys.argv[3:]])
"""
    prefix = json.dumps([sys.executable, str(write(tmp_path, {"box.py": wrapper}) / "box.py"), "{root}"])
    fix(cli, [TASK], "arm=oracle", "run_code=true", f"task.prefix={prefix}")
    assert cli.column("SELECT success FROM results") == [1]
    assert (tmp_path / "log").read_text().split() == ["python"] * 3


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"command": "{python} -c pass", "expect": None}, 1, "passes its tests untouched"),
        ({"fix": {"path": "lib.py", "old": "n + 2", "new": "n"}}, 1, "fails even with its reference fix"),
        ({"fix": {"path": "lib.py", "old": "n - 2", "new": "n"}}, 2, "old occurs 0 times"),
        ({"tests": {"../check.py": ""}}, 2, "no path inside the corpus"),
        ({"tests": {"lib.py/check.py": ""}}, 2, "clashes with lib.py"),
        ({"comand": "x"}, 2, "did you mean 'command'"),
        ({"fix": None}, 2, "has no 'fix'"),
    ],
)
def test_a_task_that_checks_nothing_is_refused(cli, change, code, cause):
    assert cause in fix(cli, [TASK | change], "arm=oracle", "run_code=true", code=code).err


def test_nothing_runs_without_the_opt_in(cli):
    assert "run_code=true" in fix(cli, [TASK], "arm=oracle", code=2).err
    assert not Path("outputs").exists()


def test_a_script_can_be_the_command(cli):
    script = {
        "tests": {"run.sh": "#!/bin/sh\ngrep -q 'n . 2' lib.py && ! grep -q + lib.py\n"},
        "expect": None,
    }
    fix(cli, [TASK | script | {"command": "./run.sh"}], "arm=oracle", "run_code=true")
    assert cli.column("SELECT success FROM results") == [1]
