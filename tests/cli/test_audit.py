"""`audit` as a user runs it."""

import gzip
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from runner.analysis.artifacts.artifact import encode_artifact
from runner.store.sealed import seal
from runner.trajectories.example import generate_runs
from support import HOSTILE, ROOT, dataset, jsonl, unpacked, write

CASES = ROOT / "tests/trajectories/cases"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "PI_CODING_AGENT_DIR",
        "GEMINI_CLI_HOME",
        "XDG_DATA_HOME",
    ):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


def test_with_no_path_it_reads_the_usual_folders_and_names_them(cli, home):
    nothing = cli("audit")
    assert nothing.code == 2
    assert ".claude/projects" in nothing.err and "--example" in nothing.err
    shutil.copytree(CASES / "claude_subagents", home / ".claude/projects")
    shutil.copytree(CASES / "codex_fork", home / ".codex/sessions")
    result = cli("audit")
    assert f"reading {home}/.claude/projects, {home}/.codex/sessions" in result.err
    rows = cli.sql("SELECT trajectory, parent, is_subagent, requests FROM trajectories ORDER BY ALL")
    assert [tuple(row.values()) for row in rows] == [
        ("agent-a", "s1", True, 1),
        ("agent-b", "s1", True, 1),
        ("child", "parent", False, 1),
        ("parent", None, False, 2),
        ("s1", None, False, 2),
    ]
    assert re.search(r"subagents +\$0.1230", result.out)


def test_offline_the_example_is_generated_and_says_so_and_its_next_commands_run(cli):
    result = cli("audit", "--example")
    assert result.code == 0
    assert "Caution: These logs are generated" in result.out
    assert "Figures are billed" not in result.out
    commands = [shlex.split(line)[1:] for line in result.out.splitlines() if line.startswith("    ctxbench ")]
    replay = next(command for command in commands if command[:2] == ["run", "what_if"])
    assert cli(*replay, "tokenizer=chars4", "history=full,window", "compress=none", "limit=2").code == 0


def test_no_text_is_stored_and_paths_are_exported_only_on_request(cli):
    def record(role, content, **fields):
        return {
            "type": role,
            "cwd": "/home/me/quokka",
            "message": {"role": role, "content": content, **fields},
        }

    def call(name, **arguments):
        usage = {"input_tokens": 900 * len(name), "output_tokens": 5}
        block = {"type": "tool_use", "id": name, "name": name, "input": arguments}
        return record("assistant", [{"type": "text", "text": "PRIVATE"}, block], model="gpt-5", usage=usage)

    records = [record("user", "PRIVATE")]
    for name, arguments in (
        ("Read", {"file_path": f"quokka/{HOSTILE[:40]}"}),
        ("Shell", {"command": "TOKEN=PRIVATE1234567 python - <<EOF\nPRIVATE\nEOF"}),
        ("TodoWrite", {"todos": "PRIVATE"}),
    ):
        records += [
            call(name, **arguments),
            record("user", [{"type": "tool_result", "tool_use_id": name, "content": "PRIVATE"}]),
        ]
    write("wombat", {"log.jsonl": jsonl(*records, call("the last reply"))})
    assert cli("audit", "wombat", "--out", "page.html").code == 0
    page = Path("page.html").read_text()
    assert "quokka" in page and "PRIVATE" not in page and "<script" not in page
    assert (
        "PRIVATE"
        not in cli("sql", "SELECT COLUMNS(*)::VARCHAR FROM 'outputs/cells/*/tool_results.parquet'").out
    )
    assert not any(b"PRIVATE" in path.read_bytes() for path in Path("outputs").rglob("*.json"))

    assert (
        cli("export", "--out", "plain.json").code
        == cli("export", "--with-paths", "--out", "all.json").code
        == 0
    )
    assert not re.search("PRIVATE|quokka|wombat", Path("plain.json").read_text())
    assert "quokka" in Path("all.json").read_text()
    assert [cli("verify", *path).code for path in (["plain.json"], ["all.json"], [])] == [0, 0, 0]
    assert "project 1" in cli("report", "--run", "plain.json").out
    assert cli("diff", "plain.json", "latest").code == 0

    artifact = json.loads(Path("plain.json").read_text())
    next(iter(artifact["cells"].values()))["audit"]["spend"][0]["usd"] += 1
    write(".", {"edited.json": encode_artifact(seal(artifact), compressed=False)})
    problems = cli("verify", "edited.json").out
    assert "result_digest does not match" in problems and "does not add up" in problems


def test_own_prices_rules_and_reader(cli):
    page = (ROOT / "docs/contributing.md").read_text() + (ROOT / "docs/audit.md").read_text()
    for block in re.findall(r"```(?:python|yaml)\n(# \S+\n.*?)```", page, re.DOTALL):
        if "/" not in block.split()[1]:
            write(".", {block.split()[1]: block})
    step = {"step": 1, "model": "mine", "command": "just check", "output": "x" * 400, "tokens_out": 10}
    steps = [step | {"tokens_in": 1000}, step | {"step": 2, "tokens_in": 1110}]
    write(
        ".",
        {
            "run.jsonl.gz": gzip.compress(jsonl(*steps).encode()),
            "p.yaml": "prices: {mine: {input: 1, output: 2}}",
        },
    )
    assert cli("audit", "run.jsonl.gz").code == 2
    unpriced = cli("audit", "run.jsonl.gz", "--reader", "my_reader.py").out
    assert "have no known price" in unpriced and "No price is known for mine" in unpriced
    cli("audit", "run.jsonl.gz", "--reader", "my_reader.py", "--prices", "p.yaml", "--rules", "rules.yaml")
    assert cli.column("SELECT usd FROM spend WHERE source = 'test'") == [pytest.approx(100e-6)]


def test_a_sweep_has_the_views_too_and_an_audit_is_among_all_runs(cli):
    generate_runs(Path("."))
    cli("audit", "generated-1.jsonl")
    cli.sweep("arm=grep", "limit=2")
    assert cli.column("SELECT count(*) FROM spend") == [0]
    assert cli.column("SELECT count(*) FROM trajectories", "--run", "all") == [1]
    assert len(cli.sql("FROM summary LEFT JOIN verdicts USING (run)", "--run", "all")) == 2


def test_pi_leads_with_its_cache_misses(cli):
    out = cli("audit", dataset("transcripts/pi.jsonl")).out
    assert re.match(r"Where[^\n]*\s+Cache misses cost \$14\.\d\d, which is 47% of this \$30.33 bill", out)


@pytest.mark.parametrize("name", ["claude_code", "codex", "formats"])
def test_on_public_runs_the_spend_adds_up_and_few_results_are_of_unknown_kind(cli, name):
    folder = unpacked(name)
    assert cli("audit", folder).code == 0
    bill = json.loads(cli("bill", folder, "--by", "model", "--format", "json").out)
    (spend,) = cli.sql("SELECT sum(usd) AS usd, sum(prompt_tokens) AS tokens FROM spend")
    assert spend["usd"] == pytest.approx(sum(row["cost_usd"] or 0 for row in bill))
    classes = ("input_tokens", "cache_read_tokens", "cache_write_tokens")
    assert spend["tokens"] == sum(row[column] or 0 for row in bill for column in classes)
    other = (
        "SELECT coalesce(sum(tokens) FILTER (source = 'other'), 0) / sum(tokens) FROM spend WHERE results > 0"
    )
    assert cli.column(other)[0] < 0.1
