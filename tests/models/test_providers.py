import json
import math
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from provider import KEY, look_then_answer
from runner.contract import Completion, Message, ToolCall, Usage
from runner.models.completions import checked
from runner.models.refusals import refusal
from support import ask_tool, eventually, write

EXPLORE = ("task=explore", "arm=explore", "limit=3")
TOTALS = (
    "SELECT billed_input + billed_cache_write AS input, billed_cache_read AS read,"
    " billed_output AS output FROM bill"
)


def whole_bill(provider):
    return [{kind: provider.total(kind) for kind in ("input", "read", "output")}]


def stored_text():
    import duckdb

    files = [path for path in Path("outputs").rglob("*") if path.is_file()]
    return "".join(
        str(duckdb.sql(f"FROM '{p}'").fetchall()) if p.suffix == ".parquet" else p.read_text() for p in files
    )


@pytest.mark.parametrize(
    ("api", "name", "prices"),
    [("openai", "gpt-4o", (2.5, 1.25, 0, 10)), ("anthropic", "claude-sonnet-4-5", (3, 0.3, 3.75, 15))],
)
def test_the_ledger_is_the_providers_own_bill(cli, provider, api, name, prices):
    provider.fault = lambda number: {1: (429, "slow down"), 2: (503, "busy")}.get(number)
    done = cli.sweep(
        *EXPLORE, *provider.settings(api, name), "cap.usd=1", "model.temperature=0", "model.concurrency=1"
    )
    assert done.err.index("estimate") < done.err.index("started")
    assert cli.sql(TOTALS) == whole_bill(provider)
    (bill,) = cli.sql("FROM bill")
    assert (bill["requests"], bill["retries"], bill["provider"], bill["simulated"]) == (6, 2, api, False)
    assert bill["served_models"][0].startswith(name)
    assert min(bill["billed_cache_read"], bill["billed_cache_write"] or api == "openai") > 0
    tokens = (bill[f"billed_{kind}"] for kind in ("input", "cache_read", "cache_write", "output"))
    assert bill["cost_usd"] == pytest.approx(
        sum(n * price for n, price in zip(tokens, prices, strict=True)) / 1e6
    )
    assert json.loads(cli("bill", f"outputs/cells/{bill['cell']}", "--format", "json").out)[0][
        "cost_usd"
    ] == pytest.approx(bill["cost_usd"])
    assert cli.column("SELECT success FROM summary") == [1]
    assert {body["temperature"] for body in provider.bodies} == {0}
    assert all(KEY in key for key in provider.keys)
    assert KEY not in stored_text() + done.err + done.out


def test_nothing_is_sent_without_a_cap_that_can_be_kept(cli, provider):
    assert "needs a spending cap" in (err := cli.sweep(*EXPLORE, *provider.settings("openai"), code=2).err)
    assert "tokens, $0." in err
    assert (
        "needs a price for mine"
        in cli.sweep(*EXPLORE, *provider.settings("openai", "mine"), "cap.usd=5", code=2).err
    )
    assert "estimate" in cli.sweep(*EXPLORE, *provider.settings("openai"), "--dry-run").err
    assert (provider.bodies, Path("outputs").exists()) == ([], False)


def test_it_stops_at_the_cap_and_resumes_without_paying_twice(cli, provider):
    settings = (*EXPLORE, *provider.settings("openai"), "model.max_output=50")
    assert "stopped at the cap" in cli.sweep(*settings, "cap.tokens=2200", code=1).err
    assert 0 < provider.total("input", "read", "output") <= 2200
    assert cli.sql(TOTALS) == whole_bill(provider)
    paid = len(provider.billed)
    cli.sweep(*settings, "cap.usd=1")
    assert len(provider.billed) == 6 > paid
    assert cli.sql(TOTALS) == whole_bill(provider)
    assert cli.sql("SELECT resumed, (SELECT success FROM summary) AS success FROM bill") == [
        {"resumed": paid, "success": 1}
    ]
    assert list(Path("outputs/journals").iterdir()) == []
    # A finished cell is reused, and needs no cap.
    cli.sweep(*settings)
    assert len(provider.billed) == 6


def test_a_killed_sweep_pays_again_only_for_the_request_under_way(cli, provider):
    released = threading.Event()
    provider.fault = lambda number: number == 4 and released.wait(60) and (500, "too late")
    settings = (*EXPLORE, *provider.settings("openai"), "cap.usd=1", "model.concurrency=1")
    with subprocess.Popen([sys.executable, "-m", "runner", "tokenizer=chars4", *settings]) as sweep:
        eventually(lambda: len(provider.bodies) == 4)
        assert "another sweep is paying" in cli.sweep(*settings, code=1).err
        sweep.send_signal(signal.SIGKILL)
    released.set()
    with next(Path("outputs/journals").iterdir()).open("a") as journal:
        journal.write('["half a li')
    cli.sweep(*settings)
    assert (len(provider.bodies), len(provider.billed)) == (7, 6)
    assert provider.bodies[4] == provider.bodies[3]
    assert cli.sql(TOTALS) == whole_bill(provider)


@pytest.mark.parametrize("status", [401, 500])
def test_an_outage_stops_the_cell_scores_nothing_and_shows_no_key(cli, provider, status):
    provider.fault = lambda number: number > 2 and (status, f"something about {KEY}")
    done = cli.sweep(
        *EXPLORE, *provider.settings("openai"), "cap.usd=1", "model.retries=1", "model.concurrency=1", code=1
    )
    assert f"{status}" in done.err
    assert cli.sql("SELECT (SELECT count(*) FROM results) AS scored, requests FROM bill") == [
        {"scored": 0, "requests": 2}
    ]
    assert KEY not in stored_text() + done.err + done.out


def test_a_malformed_call_is_charged_and_scored_and_an_overflow_fails_only_its_item(cli, provider):
    provider.reply = lambda body: (
        [("grep", '{"pattern": ')] if len(provider.bodies) == 1 else look_then_answer(body)
    )
    provider.fault = lambda number: number == 4 and (400, "This model's maximum context length is 8 tokens")
    cli.sweep(*EXPLORE, *provider.settings("openai"), "cap.usd=1", "model.concurrency=1")
    rows = cli.sql("SELECT status, success, malformed, requests, billed_tokens > 0 AS paid FROM results")
    assert [tuple(row.values()) for row in rows] == [
        ("empty", 0, 1, 2, True),
        ("error", 0, 0, 2, True),
        ("ok", 1, 0, 2, True),
    ]
    assert "not valid JSON" in provider.bodies[1]["messages"][-1]["content"]
    assert json.loads(provider.bodies[1]["messages"][-2]["tool_calls"][0]["function"]["arguments"])
    assert cli.sql("SELECT billed_input, est_input > 0 AS est FROM requests WHERE status = 'overflow'") == [
        {"billed_input": None, "est": True}
    ]
    assert cli.sql(TOTALS) == whole_bill(provider)


def test_missing_usage_and_unknown_prices_are_null_and_a_spec_prices_without_a_new_run(cli, provider):
    settings = (*provider.settings("openai", "mine"), "cap.tokens=99999", "tokenizer=chars4")
    write(
        ".",
        {"s.yaml": "grid: {arm: explore, task: explore, limit: 1}\nprices: {mine: {input: 2, output: 7}}"},
    )
    assert "no price is known" in cli("task=explore", "arm=explore", "limit=1", *settings).out
    assert cli.sql("SELECT cost_usd, billed_total > 0 AS known FROM bill") == [
        {"cost_usd": None, "known": True}
    ]
    assert "reused" in cli("run", "s.yaml", *settings).err
    cost = (provider.total("input", "read") * 2 + provider.total("output") * 7) / 1e6
    assert cli.column("SELECT cost_usd FROM summary") == [pytest.approx(cost)]
    provider.fault = lambda number: setattr(provider, "has_usage", number % 2)
    assert "without usage" in cli("run", "s.yaml", *settings, "force=true").out
    assert cli.sql("SELECT billed_total, cost_usd, without_usage FROM bill") == [
        {"billed_total": None, "cost_usd": None, "without_usage": 1}
    ]


def test_a_warm_cache_helps_no_second_arm_and_the_order_rotates(cli, provider, monkeypatch):
    spec = (
        "grid: {arm: [explore, twin]}\nset: {task: explore, limit: 4}\ntrials: 2\nprimary: {metric: cost_usd}"
    )
    write(".", {"s.yaml": spec, "conf/arm/twin.yaml": "{retriever: grep, tools: explore}"})
    provider.fault = lambda number: time.sleep(0.03)
    done = cli(
        "run", "s.yaml", *provider.settings("openai"), "cap.usd=1", "tokenizer=chars4", "model.concurrency=2"
    )
    assert [line.split()[0] for line in done.err.splitlines() if "started" in line] == [
        "explore",
        "twin",
        "twin",
        "explore",
    ]
    assert provider.most_at_once == 2
    assert cli.sql(
        "SELECT DISTINCT is_first, billed_cache_read > 0 AS cached FROM requests ORDER BY ALL"
    ) == [
        {"is_first": False, "cached": True},
        {"is_first": True, "cached": False},
    ]
    (verdict,) = cli.sql("FROM verdicts")
    assert verdict["verdict"] != "win"
    assert verdict["checks"][0]["gain"] == pytest.approx(0, abs=0.01)
    # An artifact keeps the prices of its day.
    cli("export", "--out", "run.json")
    monkeypatch.setattr("runner.models.prices._listed", lambda name, when: None)
    assert cli("verify", "run.json").code == 0


def test_without_a_prompt_cache_nothing_is_read_or_written(cli, provider):
    cli.sweep(*EXPLORE, *provider.settings("anthropic"), "cap.usd=1", "cache.prompt=none")
    assert cli.column("SELECT billed_cache_read + billed_cache_write FROM bill") == [0]


def test_the_money_limit_ends_a_conversation(cli, provider):
    provider.reply = lambda body: [("list", "{}")]
    cli.sweep(
        "task=explore",
        "arm=explore",
        "limit=1",
        *provider.settings("openai"),
        "cap.usd=1",
        "task.max_usd=0.004",
    )
    (row,) = cli.sql("FROM results")
    assert "task.max_usd" in row["error"]
    assert 0.002 < row["cost_usd"] < 0.0042


def test_an_arms_embeddings_are_in_the_ledger(cli, provider):
    ask_tool(cli, ["alpha"], "arm=dense_hosted", *provider.settings("openai"), "cap.usd=1")
    assert cli.sql("SELECT item, purpose FROM requests") == [
        {"item": item, "purpose": "embed"} for item in (None, "q1")
    ]
    tokens = provider.total("input")
    assert cli.sql("SELECT billed_embed, embed_usd FROM bill") == [
        {"billed_embed": tokens, "embed_usd": pytest.approx(tokens * 0.02e-6)}
    ]
    assert cli.column("SELECT ranked FROM results") == [["a.py", "b c.py"]]


def test_a_request_that_times_out_is_not_sent_again_and_is_charged_its_worst_case(cli, provider):
    released = threading.Event()
    provider.fault = lambda number: released.wait(60) and (500, "too late")
    settings = ("cap.tokens=9000", "model.timeout=0.2", "model.concurrency=1")
    done = cli.sweep(*EXPLORE, *provider.settings("openai"), *settings, code=1)
    released.set()
    (row,) = cli.sql("FROM requests")
    assert (len(provider.bodies), row["status"]) == (1, "interrupted")
    assert f"spent {math.ceil(row['est_input'] * 1.5) + 600 + 4096:,} tokens" in done.err


def test_only_what_is_wrong_with_the_request_itself_is_scored():
    said = {
        (400, "prompt is too long: 9 tokens > 8 maximum"): "overflow",
        (413, "request_too_large"): "overflow",
        (400, "code: content_filter"): "refused",
        (413, "Request too large on tokens per minute: rate_limit_exceeded"): None,
        (400, "'max_tokens' is too large: the maximum context length is 8"): None,
        (400, "Your credit balance is too low"): None,
    }
    assert {given: refusal(*given) for given in said} == said


@pytest.mark.parametrize(
    ("done", "cause"),
    [
        ("ANSWER: none", "must return a runner.contract.Completion"),
        (Completion(Message("assistant"), Usage(-5, 1)), "Usage.input is no count"),
        (
            Completion(Message("assistant", None, [ToolCall("1", "read", {})])),
            "ToolCall.arguments must be text",
        ),
    ],
)
def test_a_users_model_is_held_to_the_contract(done, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        checked(done, str, 0)
