"""The rules of real providers and agents that the tap must follow."""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from backports import zstd

from runner.contract import Unavailable
from runner.errors import CellFailed
from runner.execution.agent.limits import Limits
from runner.execution.proxy.limiter import ProxyLimiter
from runner.execution.proxy.recorder import Recorder
from runner.execution.proxy.request import ProxiedRequest
from runner.execution.proxy.server import tap
from runner.models.anthropic_api import Anthropic
from runner.models.handle import ModelHandle
from runner.models.metering.cap import Cap
from runner.models.metering.ledger import billed_usage
from runner.models.metering.meter import Meter
from runner.models.metering.row_prices import row_rate

MESSAGES = [{"role": "user", "content": "Where is `parse` defined?"}]
BODIES = {
    "messages": {"model": "claude-opus-4-8", "messages": MESSAGES, "max_tokens": 100},
    "chat/completions": {"model": "gpt-4o", "messages": MESSAGES, "max_tokens": 100},
    "responses": {"model": "gpt-4o", "input": MESSAGES, "max_output_tokens": 100},
}
OVERLOAD = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
HEADER = "x-anthropic-billing-header: cc_version=2.1.177.01c; cc_entrypoint=sdk-cli; cch=36ee5;"


class Session:
    def __init__(self, provider, usd, limits, prompt_cache):
        model = Anthropic(name="claude-opus-4-8", base_url=provider.url)
        self.cap = Cap(usd)
        meter = Meter(ModelHandle(model, "anthropic"), lambda text: len(text) // 4, prompt_cache, self.cap)
        account = meter.account("item")
        self.rows = account.rows
        self.limiter = ProxyLimiter(account, limits, "made-up")

    def post(self, api, **fields):
        return requests.post(
            f"{self.url}/v1/{api}", json=BODIES[api] | fields, headers={"x-api-key": "made-up"}
        )


@contextmanager
def limited(provider, usd=1, limits=None, prompt_cache="conversation"):
    session = Session(provider, usd, limits or Limits(), prompt_cache)
    with tap(provider.url, session.limiter) as session.url:
        yield session


def failed_response(code, message="Try again later."):
    error = {"code": code, "message": message}
    return {"type": "response.failed", "response": {"status": "failed", "error": error, "usage": None}}


@pytest.mark.parametrize(
    ("api", "kept", "last", "rows"),
    [
        ("messages", 0, [OVERLOAD], []),
        ("messages", 1, [OVERLOAD], [("failed", True, 0)]),
        ("messages", 3, [OVERLOAD], [("failed", True, None)]),
        ("messages", 3, [], [("interrupted", True, None)]),
        ("responses", 1, [failed_response("server_is_overloaded")], []),
        ("responses", 1, [{"type": "error", "code": "server_error", "message": "Sorry"}], []),
        ("responses", 2, [failed_response("server_error")], [("failed", False, None)]),
        ("chat/completions", 0, [{"error": {"code": 502, "message": "Overloaded"}}], []),
    ],
)
def test_a_failure_inside_a_stream_is_the_providers_and_keeps_its_usage(provider, api, kept, last, rows):
    provider.edit = lambda number, events: events[:kept] + last
    with limited(provider) as session:
        reply = session.post(api, stream=True)
    assert reply.status_code == 200
    assert all(json.dumps(event) in reply.text for event in last)
    prompt = provider.total("input")
    assert [(r["status"], r["billed_input"] == prompt, r["billed_output"]) for r in session.rows] == rows
    assert (session.cap.spent.tokens >= prompt) == bool(rows)
    with pytest.raises(CellFailed, match="the provider failed the agent's last 1 "):
        session.limiter.finish(has_succeeded=True)


def test_an_overload_that_the_agent_retries_uses_none_of_its_steps(provider):
    provider.edit = lambda number, events: [events[0], OVERLOAD] if number == 1 else events
    with limited(provider, limits=Limits(steps=1)) as session:
        assert [session.post("messages", stream=True).status_code for _ in range(3)] == [200, 200, 403]
    session.limiter.finish(has_succeeded=True)
    assert [row["status"] for row in session.rows] == ["failed", "ok"]


def test_a_connection_that_breaks_is_the_providers_failure_and_the_agent_sees_it(provider):
    provider.missing_bytes = 9
    provider.edit = lambda number, events: events[:3]
    with limited(provider) as session:
        with pytest.raises(requests.exceptions.ChunkedEncodingError):
            session.post("messages", stream=True)
        assert session.post("messages").status_code == 502
    assert [row["status"] for row in session.rows] == ["interrupted"] * 2
    with pytest.raises(CellFailed, match="last 2 requests"):
        session.limiter.finish(has_succeeded=True)


def test_a_redirect_is_passed_on_and_is_no_stream(provider):
    provider.fault = lambda number: (307, "")
    with limited(provider) as session:
        assert session.post("messages", stream=True).status_code == 307
    assert (session.rows, session.cap.spent.usd) == ([], 0)


def test_the_cap_reserves_for_every_choice_and_for_history_that_the_server_keeps(provider):
    with limited(provider, usd=0.01) as session:
        assert session.post("chat/completions").ok
        assert "stopped at the cap" in session.post("chat/completions", n=5).text
    provider.reply = lambda body: "x" * 5000
    with limited(provider, usd=0.016) as session:
        assert session.post("responses").ok
        provider.reply = lambda body: "x"
        assert session.post("responses", max_output_tokens=1).ok
        refused = session.post("responses", max_output_tokens=1, previous_response_id="r")
        assert "stopped at the cap" in refused.text


def test_an_error_in_a_plain_200_reply_is_the_providers(provider):
    provider.edit = lambda number, events: [{"error": {"code": 502, "message": "Overloaded"}}]
    with limited(provider) as session:
        session.post("chat/completions")
    assert (session.rows, session.cap.spent.usd) == ([], 0)
    with pytest.raises(CellFailed, match="the provider failed"):
        session.limiter.finish(has_succeeded=True)


def test_an_overflow_inside_a_stream_is_the_agents(provider):
    overflow = failed_response("context_length_exceeded", "Your input exceeds the context window.")
    provider.edit = lambda number, events: [events[0], overflow]
    with limited(provider) as session:
        session.post("responses", stream=True)
    session.limiter.finish(has_succeeded=False)
    assert ([row["status"] for row in session.rows], session.cap.spent.usd) == (["overflow"], 0)


@pytest.mark.parametrize("api", BODIES)
@pytest.mark.parametrize("content_type", [None, "application/json"])
def test_a_stream_is_read_whatever_its_content_type(provider, api, content_type):
    provider.stream_type = content_type
    with limited(provider) as session:
        reply = session.post(api, stream=True, tools=[{"name": "grep"}])
    (row,) = session.rows
    assert (row["status"], row["billed_output"], row["called"]) == ("ok", provider.total("output"), ["grep"])
    assert reply.headers["transfer-encoding"] == "chunked"


def post_encoded(provider, data, encoding):
    with tap(provider.url, Recorder(Path("usage.jsonl"), len)) as url:
        return requests.post(f"{url}/v1/responses", data, headers={"Content-Encoding": encoding})


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_compressed_request_is_read_up_to_the_limit(provider, monkeypatch, encoding, compress):
    data = compress(json.dumps(BODIES["responses"]).encode())
    assert post_encoded(provider, data, encoding).ok
    row = json.loads(Path("usage.jsonl").read_text())
    assert (row["model_name"], row["est_user"]) == ("gpt-4o", len(MESSAGES[0]["content"]))

    monkeypatch.setattr("runner.execution.proxy.request_body.MAX_REQUEST_BYTES", 1 << 20)
    assert "over 1 MB when decompressed" in post_encoded(provider, compress(b" " * (3 << 20)), encoding).text
    assert f"not valid {encoding}" in post_encoded(provider, data[:-9], encoding).text
    assert "gzip or zstd, not 'br'" in post_encoded(provider, data, "br").text
    assert provider.bodies == [BODIES["responses"]]


def blocks(*texts):
    return [{"type": "text", "text": text} for text in texts]


@pytest.mark.parametrize(
    ("system", "expected", "question"),
    [
        (blocks(HEADER, "Be brief.", "More."), blocks(HEADER, "[1] Be brief.", "More."), "Hi"),
        (f"{HEADER}\nBe brief.", f"{HEADER}\n[1] Be brief.", "Hi"),
        (blocks(HEADER), blocks(HEADER), "[1] Hi"),
        ("Be brief.", "[1] Be brief.", "Hi"),
    ],
)
def test_the_nonce_goes_after_claude_codes_billing_header(system, expected, question):
    tools = [{"type": "web_search"}, {"name": "grep", "description": "Search."}]
    body = {"system": system, "tools": tools, "messages": [{"role": "user", "content": "Hi"}]}
    request = ProxiedRequest("/v1/messages", json.dumps(body).encode(), None, None)
    request.insert_nonce("[1] ")
    sent = json.loads(request.forwarded_body)
    assert (sent["system"], sent["messages"][0]["content"]) == (expected, question)
    assert sent["tools"][1]["description"] == "[1] Search."


def test_an_edited_body_is_parsed_again_and_forwarded():
    request = ProxiedRequest("/v1/messages", json.dumps(BODIES["messages"]).encode(), None, None)
    request.body["messages"][0]["content"] = "Shorter."
    request.body_changed()
    assert request.messages[0].text == "Shorter."
    assert json.loads(request.forwarded_body)["messages"][0]["content"] == "Shorter."


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("api", "fields", "provider_settings", "tier", "prices"),
    [
        ("messages", {"speed": "fast"}, {}, "fast", (10, 50)),
        ("messages", {"speed": "fast"}, {"has_fast_capacity": False}, None, (5, 25)),
        ("responses", {"service_tier": "fast"}, {}, "priority", (4.25, 17)),
        ("responses", {"service_tier": "priority"}, {"has_fast_capacity": False}, None, (2.5, 10)),
        ("chat/completions", {}, {"project_tier": "priority"}, "priority", (4.25, 17)),
    ],
)
def test_a_request_is_priced_at_the_tier_that_its_reply_names(
    provider, stream, api, fields, provider_settings, tier, prices
):
    vars(provider).update(provider_settings)
    with limited(provider) as session:
        session.post(api, stream=stream, **fields)
    (row,) = session.rows
    cost = pytest.approx((provider.total("input") * prices[0] + provider.total("output") * prices[1]) / 1e6)
    assert (row["tier"], session.cap.spent.usd) == (tier, cost)
    assert row_rate(row, {}).cost(billed_usage(row)) == cost


def test_the_cap_holds_at_fast_prices(provider):
    provider.reply = lambda body: "x" * 4990
    with limited(provider, usd=0.14) as session:
        statuses = [session.post("messages", speed="fast", max_tokens=1000).status_code for _ in range(4)]
    assert statuses == [200, 200, 403, 403]
    assert (provider.total("input", "read") * 10 + provider.total("output") * 50) / 1e6 <= 0.14


def test_without_a_prompt_cache_an_agents_thinking_stays_valid(provider):
    provider.thinks = True
    mark = {"cache_control": {"type": "ephemeral"}}
    fields = {"model": "claude-fable-5-1", "system": [{"type": "text", "text": "Be brief."} | mark]}
    with limited(provider, prompt_cache="none") as session:
        reply = {"role": "assistant", "content": session.post("messages", **fields).json()["content"]}
        follow_up = {"role": "user", "content": [{"type": "text", "text": "And then?"} | mark]}
        assert session.post("messages", **fields, messages=[*MESSAGES, reply, follow_up]).ok
    assert [row["billed_cache_read"] + row["billed_cache_write"] for row in session.rows] == [0, 0]


def test_an_agent_whose_last_reply_was_cut_short_is_told_apart(provider):
    def cut_off_first(number, events):
        if number == 1:
            events[-2]["delta"]["stop_reason"] = "refusal"
        return events

    provider.edit = cut_off_first
    with limited(provider) as session:
        session.post("messages", stream=True, tools=[{"name": "grep"}])
        # Such as a request for the conversation's title.
        session.post("messages")
    session.limiter.finish(has_succeeded=True)
    assert [row["status"] for row in session.rows] == ["declined", "ok"]
    assert session.limiter.limit_reached.startswith("declined: ")


def test_an_agent_with_too_many_tools_is_unavailable(provider):
    with limited(provider) as session:
        session.post("chat/completions", tools=[{"name": f"tool_{number}"} for number in range(129)])
    with pytest.raises(Unavailable, match="at most 128 tools"):
        session.limiter.finish(has_succeeded=False)


def test_bill_prices_the_taps_ledger_at_its_tier(cli, provider):
    with tap(provider.url, Recorder(Path("usage.jsonl"), len)) as url:
        requests.post(f"{url}/v1/messages", json=BODIES["messages"] | {"speed": "fast"})
    (total,) = json.loads(cli("bill", "usage.jsonl", "--format", "json").out)
    cost = (provider.total("input") * 10 + provider.total("output") * 50) / 1e6
    assert total["cost_usd"] == pytest.approx(cost)
