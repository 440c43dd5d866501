"""Follows docs/ab-test.md, with a scripted provider in place of a paid one."""

import json
import re
import shlex
from pathlib import Path

import pytest
from bug_history import FIXES, PYTEST, SOURCE, bug_history

from support import ROOT, write

PAGE = (ROOT / "docs/ab-test.md").read_text()


def _fix_the_issue(body):
    text = json.dumps(body)
    old, new = next(edit for message, edit, _ in FIXES if message.partition("\n")[0] in text)
    edit = (
        f"import pathlib; p = pathlib.Path({SOURCE!r}); p.write_text(p.read_text().replace({old!r}, {new!r}))"
    )
    calls = [("Bash", {"command": f"cat {SOURCE}"}), ("Bash", {"command": f"python3 -c {shlex.quote(edit)}"})]
    # Starting the server is slow, so it is asked about one issue.
    if "mcp__graph__search" in text and "basket" in text:
        calls[:0] = [("ToolSearch", {"query": "select:mcp__graph__search"})]
        calls[1:1] = [("mcp__graph__search", {"query": "total"})]
    done = text.count('"tool_use_id"')
    return [(name, json.dumps(given)) for name, given in calls[done : done + 1]] or "Fixed."


def follow_the_guide(cli, provider, monkeypatch, test_command=PYTEST):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    provider.reply = _fix_the_issue
    bug_history("shop")
    write(".", {"ab.yaml": re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]})
    printed = {}
    for command in re.findall(r"^ctxbench (.*)", PAGE, re.MULTILINE):
        done = cli(*shlex.split(command.replace(PYTEST, test_command)))
        assert done.code == 0, (command, done.err)
        printed[command] = " ".join((done.out + done.err).split())
        if "arm=oracle" in command:
            assert cli.column("SELECT success FROM results") == [1] * len(FIXES)
        if "cap.usd=500" in command:
            rows = cli.sql("SELECT retriever, items, success, adopted FROM summary ORDER BY retriever")
            assert [list(row.values()) for row in rows] == [["graph", 3, 1, 1 / 3], ["none", 3, 1, None]]
            (verdict,) = cli.sql("SELECT run, verdict, unit, saving FROM verdicts")
            # The script makes the same fix either way, so the graph's calls are pure cost.
            assert verdict["verdict"] != "win"
            assert (verdict["unit"], verdict["saving"] < 0) == ("usd", True)

    assert "your last run of 2 items" in printed["run ab.yaml --dry-run"]
    assert "3 items are too few for a win" in printed["run ab.yaml --dry-run"]
    assert "look 2" not in "".join(printed.values())
    assert len(list(Path("outputs/agents").glob("*/*/patch.diff"))) == 2 * (2 + 3)
    assert cli.column("SELECT sum(requests) FROM trajectories") == [len(provider.billed)]
    assert cli("run", "ab.yaml", "limit=1", "--dry-run").code == 0
    cells = cli.column("SELECT cell FROM cells ORDER BY position", "--run", verdict["run"])
    assert cli("compare", *(f"outputs/agents/{cell}" for cell in cells)).code == 0
    assert cli.column("SELECT saving FROM verdicts") == [pytest.approx(verdict["saving"])]
    assert all("passed" in path.read_text() for path in Path("outputs/agents").glob("*/*/tests.txt"))
    assert len(list(Path("outputs/agents").glob("*/*/tests.txt"))) == 2 * (2 + 3)
    assert "code graph" in Path("report.html").read_text()
