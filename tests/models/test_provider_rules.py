"""The built-in loop against a mock that enforces real providers' rules."""

import json
from contextlib import nullcontext
from operator import attrgetter
from types import SimpleNamespace

import pytest

from runner.adapters.retrievers.bm25 import Bm25
from runner.contract import Message, Overflow, ToolSchema, Unavailable
from runner.errors import CellFailed, InputError, NoReply
from runner.execution.agent.conversation import Conversation
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool, Observation
from runner.execution.history.manager import HistoryManager
from runner.execution.history.policy_client import PolicyClient
from runner.execution.history.prefix_cache import PrefixCache
from runner.io.yaml_file import read_yaml
from runner.models.anthropic_api import Anthropic
from runner.models.handle import ModelHandle
from runner.models.metering.meter import Meter
from runner.models.metering.prompts import entry, output_tokens
from runner.models.openai_api import OpenAI
from runner.models.refusals import refusal
from runner.models.tokenizers.tokenizer import Chars4
from runner.targets import instantiate
from runner.trajectories.trajectory import ReplaySettings
from runner.worker.slots import HistorySlot, policy_features
from support import ROOT

READ = ToolSchema("read", "Reads a file.", {"type": "object", "properties": {}})
QUESTION = Message("user", "What does it do?")
# Small enough that each policy changes the history within a few steps.
POLICIES = {
    "window": {"steps": 2, "batch": 2},
    "budgeted": {"expire_steps": 2, "batch": 2, "firewall": None, "duplicate": 1.0},
    "mask": {"keep": 2},
    "mask_batched": {"keep": 1, "batch": 3},
    "compact": {"threshold": 300, "steps": 1, "summary_tokens": 30},
    "recall": {"steps": 2, "batch": 2, "k": 1},
    "graph": {"steps": 2, "batch": 2, "k": 1},
}


class Host:
    """Runs a policy in this process."""

    starts = 0

    def __init__(self, name, folder):
        config = read_yaml(ROOT / f"conf/history/{name}.yaml").value | POLICIES[name]
        config.pop("metered", None)
        self.folder = folder
        services = SimpleNamespace(count=lambda message: output_tokens(message, Chars4().count))
        services.embed = services.extract = None
        self.history = HistorySlot(lambda: instantiate(config), lambda call: call(), services, self.index)
        self.methods = policy_features(instantiate(config))

    def index(self, corpus):
        retriever = Bm25()
        retriever.index(corpus, self.folder)
        return retriever.search

    def charging_to(self, item):
        return nullcontext()

    def ensure_running(self):
        pass

    def ask(self, method, *arguments):
        return attrgetter(method)(self)(*arguments), 0.0


def model_for(provider, name, **settings):
    if name.startswith("claude"):
        return Anthropic(name=name, base_url=provider.url, **settings)
    return OpenAI(name=name, base_url=f"{provider.url}/v1", **settings)


def read_then_answer(provider, steps, calls=1):
    def reply(body):
        number = len(provider.bodies)
        is_done = number % (steps + 1) == 0
        return "Done." if is_done else [("read", json.dumps({"path": f"{number}_{n}"})) for n in range(calls)]

    provider.reply = reply


def converse(model, host=None, prompt_cache="conversation", turns=1, has_tools=True):
    """Returns the last turn's result, and the ledger's rows of the requests that were sent."""
    count = Chars4().count
    account = Meter(ModelHandle(model, "live"), count, prompt_cache).account("item")

    def read(arguments):
        return Observation(" ".join(f"w{arguments['path']}_{n}" for n in range(50)))

    conversation = Conversation(
        account,
        entry(Message("system", "Be thorough. " * 200)),
        [AgentTool(READ, read, is_checked=False)] if has_tools else [],
        Limits(),
        Chars4(),
        4000,
        HistoryManager(count, 4000, host and PolicyClient(host, "item")),
        PrefixCache(ReplaySettings(cache_min=0), prompt_cache, model.name),
    )
    for turn in range(1, turns + 1):
        account.turn = str(turn)
        result = conversation.turn(entry(Message("user", f"Explain part {turn}.")), is_last=turn == turns)
    return result, [row for row in account.rows if row["status"] != "replayed"]


def thinking_counts(provider):
    return [json.dumps(body).count('"signature"') for body in provider.bodies]


@pytest.mark.parametrize("policy", POLICIES)
def test_under_every_policy_claude_gets_valid_thinking_and_the_cache_that_is_simulated(
    provider, tmp_path, policy
):
    provider.thinks = True
    read_then_answer(provider, steps=5)
    result, rows = converse(model_for(provider, "claude-fable-5-1"), Host(policy, tmp_path), turns=2)
    assert (result.answer, len(rows)) == ("Done.", 12)
    kept = thinking_counts(provider)
    # Thinking goes back until the history changes, and so does what is thought after a change.
    assert kept[:2] == [0, 1]
    assert 0 < sum(kept[4:]) < sum(range(4, 12))
    # These two bring back steps that had left, and the simulated cache has forgotten them by then.
    assert_the_caches_agree(rows, provider_reads_more_at=[10] if policy in ("recall", "graph") else [])


def assert_the_caches_agree(rows, provider_reads_more_at=()):
    """The two count differently, so this compares which earlier request's prefix each one reads."""

    def sources(read, prompt):
        return [max((n for n in range(i) if prompt[n] == read[i]), default=-1) for i in range(len(rows))]

    billed_read = [row["billed_cache_read"] for row in rows]
    simulated_read = [row["est_cache_read"] for row in rows]
    assert [read > 0 for read in billed_read] == [False] + [True] * (len(rows) - 1)
    simulated_prompt = [row["est_cache_read"] + row["est_cache_write"] for row in rows]
    billed_prompt = [row["billed_cache_read"] + row["billed_cache_write"] for row in rows]
    pairs = list(
        zip(sources(billed_read, billed_prompt), sources(simulated_read, simulated_prompt), strict=True)
    )
    assert all(billed >= simulated for billed, simulated in pairs)
    assert [n for n, (billed, simulated) in enumerate(pairs) if billed > simulated] == list(
        provider_reads_more_at
    )
    # A read that ends at no earlier request's end is of the system prompt, or up to the policy's breakpoint.
    inner = [n for n in range(1, len(rows)) if pairs[n] == (-1, -1)]
    assert sorted(inner, key=billed_read.__getitem__) == sorted(inner, key=simulated_read.__getitem__)


@pytest.mark.parametrize(("name", "settings"), [("claude-opus-4-8", {}), ("gpt-5.6", {"api": "responses"})])
def test_a_trimmed_history_still_reads_what_is_stable(provider, tmp_path, monkeypatch, name, settings):
    monkeypatch.setitem(POLICIES, "window", {"turns": 1, "steps": 2, "batch": 2})
    read_then_answer(provider, steps=4)
    _, rows = converse(model_for(provider, name, **settings), Host("window", tmp_path), turns=3)
    assert_the_caches_agree(rows)


def test_the_cache_is_read_past_a_reply_with_many_calls(provider):
    read_then_answer(provider, steps=2, calls=12)
    _, rows = converse(model_for(provider, "claude-opus-4-8"))
    assert_the_caches_agree(rows)


def test_a_last_request_reads_the_cache_and_writes_nothing(provider):
    provider.reply = lambda body: "Done."
    _, rows = converse(model_for(provider, "claude-opus-4-8"), turns=2, has_tools=False)
    for kind in ("billed", "est"):
        assert [row[f"{kind}_cache_write"] > 0 for row in rows] == [True, False]
        assert rows[1][f"{kind}_cache_read"] == rows[0][f"{kind}_cache_write"]


@pytest.mark.parametrize(("name", "settings"), [("claude-fable-5-1", {}), ("gpt-5.6", {"api": "responses"})])
def test_without_a_prompt_cache_all_reasoning_goes_back_and_nothing_is_cached(provider, name, settings):
    provider.thinks = True
    read_then_answer(provider, steps=2)
    result, rows = converse(model_for(provider, name, **settings), prompt_cache="none")
    assert result.answer == "Done."
    last_request = json.dumps(provider.bodies[-1])
    assert last_request.count('"signature"') + last_request.count("sealed") == 2
    assert {row["billed_cache_read"] + row["billed_cache_write"] for row in rows} == {0}


def test_an_older_claude_gets_its_thinking_back_behind_a_changed_prefix(provider, tmp_path):
    provider.thinks = True
    read_then_answer(provider, steps=4)
    options = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    converse(model_for(provider, "claude-sonnet-4-5-20250929", options=options), Host("mask", tmp_path))
    assert thinking_counts(provider) == [0, 1, 2, 3, 4]


def test_a_reply_goes_back_in_the_order_that_it_came(provider):
    content = [
        {"type": "text", "text": "First."},
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "text", "text": "Second.\nThird."},
        {"type": "tool_use", "id": "t", "name": "read", "input": {"path": "a"}},
    ]
    provider.edit = lambda number, events: [events[0] | {"content": content}]
    model = model_for(provider, "claude-opus-5-5")
    reply = model.complete([QUESTION], [READ]).message
    model.complete([QUESTION, reply, Message("tool", "text", call_id="t")], [READ])
    assert provider.bodies[1]["messages"][1]["content"] == content


def stopping(api, stop):
    def edit(number, events):
        (reply,) = events
        if api == "anthropic":
            reply["stop_reason"] = stop
        elif api == "chat" and stop == "refusal":
            reply["choices"][0]["message"]["refusal"] = "I cannot help with that."
        elif api == "chat":
            reply["choices"][0]["finish_reason"] = stop
        elif stop == "refusal":
            reply["output"] = [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]
        else:
            reply |= {"status": "incomplete", "incomplete_details": {"reason": stop}}
        return events

    return edit


@pytest.mark.parametrize(
    ("api", "stop", "status"),
    [
        ("anthropic", "max_tokens", "output_limit"),
        ("anthropic", "refusal", "declined"),
        ("anthropic", "model_context_window_exceeded", "window_full"),
        ("anthropic", "pause_turn", "incomplete"),
        ("chat", "length", "output_limit"),
        ("chat", "content_filter", "filtered"),
        ("chat", "refusal", "declined"),
        ("responses", "max_output_tokens", "output_limit"),
        ("responses", "content_filter", "filtered"),
        ("responses", "refusal", "declined"),
    ],
)
def test_a_reply_that_is_cut_short_has_its_own_status_and_its_calls_are_not_run(provider, api, stop, status):
    read_then_answer(provider, steps=2)
    provider.edit = stopping(api, stop)
    is_claude = api == "anthropic"
    model = model_for(provider, "claude-opus-4-8") if is_claude else model_for(provider, "o3", api=api)
    result, (row,) = converse(model)
    assert (row["status"], row["stop"], row["billed_output"]) == (status, stop, provider.total("output"))
    assert (result.status, result.reason.partition(":")[0]) == ("degraded", status)


def test_a_cut_off_answer_is_a_failure_that_names_its_cause_and_is_billed_at_its_tier(cli, provider):
    cut_off = stopping("chat", "length")
    provider.edit = lambda number, events: cut_off(number, events) if number == 1 else events
    provider.project_tier = "priority"
    settings = (*provider.settings("openai"), "cap.usd=1", "model.concurrency=1")
    result = cli.sweep("task=explore", "arm=none", "limit=2", *settings)
    first, second = cli.sql("SELECT status, error, coverage, cost_usd FROM results")
    assert (first["status"], first["coverage"], second["status"]) == ("error", 0, "empty")
    assert first["error"].startswith("output_limit: ")
    cost = (
        provider.total("input") * 4.25 + provider.total("read") * 2.125 + provider.total("output") * 17
    ) / 1e6
    assert first["cost_usd"] + second["cost_usd"] == pytest.approx(cost)
    assert f"${cost:.4f}" in result.err


def test_the_responses_api_carries_reasoning_back_and_stores_nothing(provider, tmp_path):
    read_then_answer(provider, steps=4, calls=2)
    model = model_for(provider, "gpt-5.6", api="responses", options={"reasoning_effort": "high"})
    result, rows = converse(model, Host("window", tmp_path), turns=2)
    assert result.answer == "Done."
    assert [row["billed_output"] for row in rows] == [bill["output"] for bill in provider.billed]
    assert {row["billed_reasoning"] for row in rows} == {1}
    body = provider.bodies[1]
    assert (body["store"], body["reasoning"], body["max_output_tokens"]) == (False, {"effort": "high"}, 4096)
    assert body["tools"][0]["strict"] is False
    assert [item.get("encrypted_content") or item.get("type") for item in body["input"][2:]] == [
        "sealed 1",
        *["function_call"] * 2,
        *["function_call_output"] * 2,
    ]
    assert '"phase": "final_answer"' in json.dumps(provider.bodies[5])


def test_reasoning_that_came_without_its_content_is_not_sent_back(provider):
    read_then_answer(provider, steps=1)
    result, _ = converse(model_for(provider, "gpt-5.6", api="responses", options={"include": []}))
    assert result.answer == "Done."


@pytest.mark.parametrize(
    ("name", "settings", "uses_responses"),
    [
        ("gpt-5.6-sol", {}, True),
        ("gpt-6-luna", {}, True),
        ("gpt-5.1-codex", {}, True),
        ("gpt-5.4", {"options": {"reasoning_effort": "low"}}, True),
        ("gpt-5.4", {}, False),
        ("gpt-4o", {}, False),
        ("gpt-5.6", {"options": {"reasoning_effort": "none"}}, False),
        ("gpt-5.6", {"options": {"seed": 1}}, False),
        ("gpt-5.6", {"api": "chat"}, False),
        ("gpt-5.6", {"base_url": "http://127.0.0.1:1/v1"}, False),
    ],
)
def test_the_responses_api_is_the_default_only_where_it_is_needed(name, settings, uses_responses):
    pytest.importorskip("openai")
    assert OpenAI(name=name, **settings).uses_responses is uses_responses


def test_a_wrong_api_or_stored_history_is_explained(provider):
    with pytest.raises(CellFailed, match=r"set model\.api=responses"):
        model_for(provider, "gpt-5.6").complete([QUESTION], [READ])
    with pytest.raises(InputError, match="did you mean 'responses'"):
        model_for(provider, "gpt-5.6", api="response")
    with pytest.raises(InputError, match="cannot set 'previous_response_id'"):
        model_for(provider, "gpt-5.6", api="responses", options={"previous_response_id": "r"})


@pytest.mark.parametrize(
    ("fields", "raised"),
    [
        ({"error": {"code": "server_error"}}, NoReply),
        ({"error": {"code": "server_error"}, "usage": None}, CellFailed),
        ({"error": {"code": "context_length_exceeded"}, "usage": None}, Overflow),
    ],
)
def test_an_error_inside_a_200_reply_is_no_answer(provider, fields, raised):
    provider.edit = lambda number, events: [events[0] | fields]
    with pytest.raises(raised) as caught:
        model_for(provider, "o3", api="responses").complete([QUESTION], [])
    assert caught.type is raised


def test_too_many_tools_make_the_arm_unavailable_and_cost_nothing(provider):
    meter = Meter(ModelHandle(model_for(provider, "gpt-4o"), "live"), len)
    tools = [ToolSchema(f"tool_{number}", "A tool.", {}) for number in range(129)]
    with pytest.raises(Unavailable, match="at most 128 tools"):
        meter.account("item").complete([entry(QUESTION)], tools)
    assert meter.cap.spent.tokens == 0
    assert meter.account("item").complete([entry(QUESTION)], tools[:128]).text


def test_geminis_thought_signature_goes_back_with_its_call(provider):
    def without_ids(number, events):
        for call in events[0]["choices"][0]["message"].get("tool_calls", ()):
            call["id"] = ""
        return events

    provider.edit = without_ids
    read_then_answer(provider, steps=2, calls=2)
    result, _ = converse(model_for(provider, "gemini-3-pro-preview"))
    assert result.answer == "Done."
    calls = provider.bodies[1]["messages"][2]["tool_calls"]
    assert ["extra_content" in call for call in calls] == [True, False]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("The input token count (9) exceeds the maximum number of tokens allowed (8).", "overflow"),
        ("This model's maximum prompt length is 8 but the request contains 9 tokens.", "overflow"),
        ("Please reduce the length of the messages or completion.", "overflow"),
        ("prompt token count of 9 exceeds the limit of 8", "overflow"),
        ("Input length 9 exceeds the maximum allowed input length of 8 tokens.", "overflow"),
        ("Your request exceeded model token limit: 8 (requested: 9)", "overflow"),
        ("Prompt too long", "overflow"),
        ("Prompt exceeds max length", "overflow"),
        ("Range of input length should be [1, 8]", "overflow"),
        ("litellm.ContextWindowExceededError", "overflow"),
        ("ThrottlingException: Too many tokens, please wait before trying again.", None),
    ],
)
def test_each_providers_wording_of_an_overflow_is_known(message, kind):
    assert refusal(400, message) == kind
