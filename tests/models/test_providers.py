import json
import math
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from mocks.provider import KEY, look_then_answer
from runner.contract import Completion, Message, ToolCall, Usage
from runner.models.completions import validate_completion
from runner.models.refusals import refusal
from support import ask_tool, eventually, write

EXPLORE = ("task=explore", "arm=explore", "limit=3")
LEDGER_TOTALS = (
    "SELECT billed_input + billed_cache_write AS input, billed_cache_read AS read,"
    " billed_output AS output FROM bill"
)


def provider_totals(provider):
    return [{kind: provider.total(kind) for kind in ("input", "read", "output")}]


def stored_text():
    import duckdb

    texts = []
    for path in Path("outputs").rglob("*"):
        if not path.is_file():
            continue
        if path.suffix == ".parquet":
            texts.append(str(duckdb.sql(f"FROM '{path}'").fetchall()))
        else:
            texts.append(path.read_text())
    return "".join(texts)


@pytest.mark.parametrize(
    ("api", "name", "prices"),
    [("openai", "gpt-4o", (2.5, 1.25, 0, 10)), ("anthropic", "claude-sonnet-4-5", (3, 0.3, 3.75, 15))],
)
def test_the_ledger_matches_the_providers_bill(cli, provider, api, name, prices):
    provider.fault = lambda number: {1: (429, "slow down"), 2: (503, "busy")}.get(number)
    result = cli.sweep(
        *EXPLORE, *provider.settings(api, name), "cap.usd=1", "model.temperature=0", "model.concurrency=1"
    )
    assert result.err.index("estimate") < result.err.index("started")
    assert cli.sql(LEDGER_TOTALS) == provider_totals(provider)
    (bill,) = cli.sql("FROM bill")
    assert (bill["requests"], bill["retries"], bill["provider"], bill["simulated"]) == (6, 2, api, False)
    assert bill["served_models"][0].startswith(name)
    assert bill["billed_cache_read"] > 0
    if api == "anthropic":
        assert bill["billed_cache_write"] > 0
    tokens = (bill[f"billed_{kind}"] for kind in ("input", "cache_read", "cache_write", "output"))
    assert bill["cost_usd"] == pytest.approx(
        sum(count * price for count, price in zip(tokens, prices, strict=True)) / 1e6
    )
    cell_bill = json.loads(cli("bill", f"outputs/cells/{bill['cell']}", "--format", "json").out)
    assert cell_bill[0]["cost_usd"] == pytest.approx(bill["cost_usd"])
    assert cli.column("SELECT success FROM summary") == [1]
    assert {body["temperature"] for body in provider.bodies} == {0}
    assert all(KEY in key for key in provider.keys)
    assert KEY not in stored_text() + result.err + result.out


def test_nothing_is_sent_without_an_enforceable_cap(cli, provider):
    without_cap = cli.sweep(*EXPLORE, *provider.settings("openai"), code=2)
    assert "needs a spending cap" in without_cap.err
    assert "tokens, $0." in without_cap.err
    without_price = cli.sweep(*EXPLORE, *provider.settings("openai", "mine"), "cap.usd=5", code=2)
    assert "needs a price for mine" in without_price.err
    assert "estimate" in cli.sweep(*EXPLORE, *provider.settings("openai"), "--dry-run").err
    assert provider.bodies == []
    assert not Path("outputs").exists()


def test_a_sweep_stops_at_the_cap_and_resumes_without_paying_twice(cli, provider):
    settings = (*EXPLORE, *provider.settings("openai"), "model.max_output=50")
    assert "stopped at the cap" in cli.sweep(*settings, "cap.tokens=2200", code=1).err
    assert 0 < provider.total("input", "read", "output") <= 2200
    assert cli.sql(LEDGER_TOTALS) == provider_totals(provider)
    paid = len(provider.billed)
    cli.sweep(*settings, "cap.usd=1")
    assert len(provider.billed) == 6 > paid
    assert cli.sql(LEDGER_TOTALS) == provider_totals(provider)
    assert cli.sql("SELECT resumed, (SELECT success FROM summary) AS success FROM bill") == [
        {"resumed": paid, "success": 1}
    ]
    assert list(Path("outputs/journals").iterdir()) == []
    # A finished cell is reused, and needs no cap.
    cli.sweep(*settings)
    assert len(provider.billed) == 6


def test_a_killed_sweep_pays_again_only_for_the_request_in_flight(cli, provider):
    released = threading.Event()

    def hang_on_fourth_request(number):
        if number == 4 and released.wait(60):
            return 500, "too late"
        return None

    provider.fault = hang_on_fourth_request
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
    assert cli.sql(LEDGER_TOTALS) == provider_totals(provider)


@pytest.mark.parametrize("status", [401, 500])
def test_an_outage_stops_the_cell_scores_nothing_and_shows_no_key(cli, provider, status):
    provider.fault = lambda number: (status, f"something about {KEY}") if number > 2 else None
    result = cli.sweep(
        *EXPLORE, *provider.settings("openai"), "cap.usd=1", "model.retries=1", "model.concurrency=1", code=1
    )
    assert f"{status}" in result.err
    assert cli.sql("SELECT (SELECT count(*) FROM results) AS scored, requests FROM bill") == [
        {"scored": 0, "requests": 2}
    ]
    assert KEY not in stored_text() + result.err + result.out


def test_a_malformed_call_is_charged_and_scored_and_an_overflow_fails_only_its_item(cli, provider):
    def malformed_first_reply(body):
        if len(provider.bodies) == 1:
            return [("grep", '{"pattern": ')]
        return look_then_answer(body)

    overflow = (400, "This model's maximum context length is 8 tokens")
    provider.reply = malformed_first_reply
    provider.fault = lambda number: overflow if number == 4 else None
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
    assert cli.sql(LEDGER_TOTALS) == provider_totals(provider)


def test_missing_usage_and_unknown_prices_are_null_and_spec_prices_need_no_rerun(cli, provider):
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

    def omit_usage_from_even_requests(number):
        provider.has_usage = number % 2 == 1

    provider.fault = omit_usage_from_even_requests
    assert "without usage" in cli("run", "s.yaml", *settings, "force=true").out
    assert cli.sql("SELECT billed_total, cost_usd, without_usage FROM bill") == [
        {"billed_total": None, "cost_usd": None, "without_usage": 1}
    ]


def test_arms_share_no_prompt_cache_and_their_order_rotates(cli, provider, monkeypatch):
    spec = (
        "grid: {arm: [explore, twin]}\nset: {task: explore, limit: 4}\ntrials: 2\nprimary: {metric: cost_usd}"
    )
    write(".", {"s.yaml": spec, "conf/arm/twin.yaml": "{retriever: grep, tools: explore}"})
    provider.fault = lambda number: time.sleep(0.03)
    result = cli(
        "run", "s.yaml", *provider.settings("openai"), "cap.usd=1", "tokenizer=chars4", "model.concurrency=2"
    )
    start_order = [line.split()[0] for line in result.err.splitlines() if "started" in line]
    assert start_order == ["explore", "twin", "twin", "explore"]
    assert provider.most_at_once == 2
    assert cli.sql(
        "SELECT DISTINCT is_first, billed_cache_read > 0 AS cached FROM requests ORDER BY ALL"
    ) == [
        {"is_first": False, "cached": True},
        {"is_first": True, "cached": False},
    ]
    (verdict,) = cli.sql("FROM verdicts")
    assert verdict["checks"][0]["gain"] == pytest.approx(0, abs=0.01)
    # An artifact stores the prices in effect when it was exported.
    cli("export", "--out", "run.json")
    monkeypatch.setattr("runner.models.prices._look_up_list_prices", lambda name, when: None)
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
    provider.fault = lambda number: (500, "too late") if released.wait(60) else None
    settings = ("cap.tokens=9000", "model.timeout=0.2", "model.concurrency=1")
    result = cli.sweep(*EXPLORE, *provider.settings("openai"), *settings, code=1)
    released.set()
    (row,) = cli.sql("FROM requests")
    assert (len(provider.bodies), row["status"]) == (1, "interrupted")
    assert f"spent {math.ceil(row['est_input'] * 1.5) + 600 + 4096:,} tokens" in result.err


def test_only_errors_caused_by_the_request_count_as_refusals():
    expected = {
        (400, "prompt is too long: 9 tokens > 8 maximum"): "overflow",
        (413, "request_too_large"): "overflow",
        (400, "code: content_filter"): "refused",
        (413, "Request too large on tokens per minute: rate_limit_exceeded"): None,
        (400, "'max_tokens' is too large: the maximum context length is 8"): None,
        (400, "Your credit balance is too low"): None,
    }
    assert {error: refusal(*error) for error in expected} == expected


@pytest.mark.parametrize(
    ("completion", "message"),
    [
        ("ANSWER: none", "must return a runner.contract.Completion"),
        (Completion(Message("assistant"), Usage(-5, 1)), "Usage.input must be a non-negative integer"),
        (
            Completion(Message("assistant", None, [ToolCall("1", "read", {})])),
            "ToolCall.arguments must be text",
        ),
    ],
)
def test_a_users_model_is_validated_against_the_contract(completion, message):
    with pytest.raises((TypeError, ValueError), match=message):
        validate_completion(completion, str, 0)


@pytest.mark.parametrize(("every", "verdict"), [(1000, "inconclusive"), (2, "not_comparable")])
def test_requests_without_usage_do_not_turn_a_verdict_to_estimated_tokens(cli, provider, every, verdict):
    def drop_usage(number):
        provider.has_usage = number <= 20 or (number - 21) % every != 0

    provider.fault = drop_usage
    settings = ("task=explore", "limit=20", "model.concurrency=1", "cap.usd=9", *provider.settings("openai"))
    cli.sweep("arm=bm25,grep", *settings)
    (row,) = cli.sql("FROM verdicts")
    assert row["verdict"] == verdict
    if every > 2:
        known = cli.sql(
            "SELECT sum(cost_usd) / count(cost_usd) AS usd FROM requests GROUP BY position ORDER BY position"
        )
        assert (row["unit"], row["saving"]) == ("usd", pytest.approx(1 - known[1]["usd"] / known[0]["usd"]))
        assert "requests without usage (1 of its own, 0 of the baseline's)" in row["reason"]
