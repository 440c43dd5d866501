import gzip
import json
import shutil
from pathlib import Path

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocks.provider import anthropic_events, openai_events
from runner.analysis.bill_comparison import side_by_side
from runner.analysis.bill_totals import Bill
from runner.contract import Usage
from runner.errors import InputError
from runner.models.prices import find_rate
from runner.models.usage import read_usage
from runner.trajectories.log_set import read_log_set
from runner.trajectories.spending.rows import AuditSettings, audit_log
from support import dataset, jsonl, unpacked, write

HERE = Path(__file__).parent
COLUMNS = ("requests", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


def write_log(content):
    return write(".", {"log": content}) / "log"


def read(*paths):
    return read_log_set([(str(path), Path(path)) for path in paths])


def requests_in(path):
    return [request for trajectory in read(path).trajectories for request in trajectory.own_requests]


def total_of(*paths):
    return Bill(read(*paths), {}, "file").total()


def totals(cli, path, *flags):
    result = cli("bill", path, "--format", "json", *flags)
    assert result.code == 0, result.err
    (row,) = json.loads(result.out)
    return [row[name] for name in COLUMNS], row["cost_usd"], result.err


def reply(reply_id, prompt_tokens, model="gpt-4o"):
    return {
        "id": reply_id,
        "model": model,
        "choices": [],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 1},
    }


@pytest.mark.parametrize(
    ("case", "counts", "cost"),
    [
        ("streamed", [1, 12, 4000, 300, 159], 12 * 3 + 4000 * 0.3 + 300 * 3.75 + 159 * 15),
        ("cumulative", [2, 2200, 800, 0, 300], 2200 * 1.25 + 800 * 0.125 + 300 * 10),
        ("cached", [1, 1647, 115_584, 0, 40], 1647 * 2.5 + 115_584 * 1.25 + 40 * 10),
    ],
)
def test_sample_logs_give_the_same_totals_in_any_encoding(cli, case, counts, cost):
    text = (HERE / f"usage_{case}.jsonl").read_text()
    pretty = json.dumps([*map(json.loads, text.splitlines())], indent=2)
    for content in (
        text,
        text.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{text}\n\n".encode() + b"\0\0",
        pretty,
    ):
        assert totals(cli, write_log(content)) == (counts, pytest.approx(cost / 1e6), "")


def test_totals_of_a_real_pi_log(cli):
    counts, cost, _ = totals(cli, dataset("transcripts/pi.jsonl"))
    assert (counts, round(cost, 2)) == ([453, 1049, 43_229_469, 4_296_232, 83_156], 30.33)


@pytest.mark.parametrize("program", ["claude_code", "codex", "pi"])
def test_the_format_is_detected(program):
    assert total_of(dataset(f"transcripts/{program}.jsonl"))["format"] == program


@pytest.mark.parametrize("events", [openai_events, anthropic_events])
def test_a_saved_stream_counts_each_reply_once(cli, events):
    body = {"model": "m", "stream": True, "stream_options": {"include_usage": True}}
    bill = {"input": 5, "read": 7, "output": 9}
    stream = ""
    for reply_number in (1, 2):
        for event in events(body, "hi", bill, reply_number):
            stream += f"event: x\ndata: {json.dumps(event)}\n\n"
    assert totals(cli, write_log(stream + "data: [DONE]\n"))[0] == [2, 10, 14, 0, 18]


def test_a_damaged_line_is_skipped_with_a_warning_and_a_file_that_is_no_log_is_an_error(cli):
    valid_lines = jsonl(reply("a", 10), reply("b", 20)).encode()
    for content, cause in (
        (valid_lines + '{"id": "é'.encode()[:-1], "line 3: skipped, since the file ends in the middle"),
        (b'{"id": "c\n' + valid_lines, "line 1: skipped, since it is not valid JSON"),
        (bytes(99) + valid_lines, "line 1: skipped, since it holds NUL bytes"),
        (valid_lines + jsonl(reply("c", -1)).encode(), "line 3: skipped, since prompt_tokens is not a valid"),
        (gzip.compress(valid_lines)[:-4], "the gzip data is cut short"),
    ):
        counts, _, warning = totals(cli, write_log(content))
        assert counts[:2] == [2, 30]
        assert cause in warning
    result = cli("bill", write_log('{"a": 1}\n'))
    assert result.code == 2
    assert "no usage found" in result.err and "--reader" in result.err


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("codex_fork/child.jsonl", {"requests": 1, "input_tokens": 5000}),
        ("codex_fork", {"requests": 3, "input_tokens": 35_000}),
        ("claude_fork", {"requests": 3, "cost_usd": 0.0135}),
        ("claude_subagents", {"requests": 4, "input_tokens": 42_000}),
        ("claude_advisor.jsonl", {"input_tokens": 101_000, "output_tokens": 4100, "cost_usd": 0.6045}),
        ("claude_stream.jsonl", {"output_tokens": 300, "cost_usd": 0.021462}),
        ("claude_fast.jsonl", {"cost_usd": 0.84}),
        ("claude_one_hour.jsonl", {"cost_usd": 0.360408}),
        ("codex_compaction.jsonl", {"requests": 3, "input_tokens": 22_100, "output_tokens": 1100}),
        ("codex_rollback.jsonl", {"requests": 3}),
        ("pi_branch.jsonl", {"requests": 3}),
        ("bedrock.jsonl", {"cost_usd": 0.33}),
        ("damaged/good.jsonl", {"requests": 1}),
        ("damaged/nul.jsonl", {"requests": 2}),
        ("damaged/spliced.jsonl", {"requests": 2}),
    ],
)
def test_cases_from_the_field(case, expected):
    total = total_of(HERE / "cases" / case)
    assert {name: total[name] for name in expected} == pytest.approx(expected)


def test_a_paginated_codex_log_has_the_same_turns():
    paginated, whole = (
        requests_in(HERE / f"cases/codex_{name}.jsonl") for name in ("paginated", "unpaginated")
    )
    change = side_by_side(whole, paginated, {})[-1]
    assert [change[f"b_{name}"] for name in ("first_request", "requests", "usd")] == [0, 0, 0]


def test_every_grouping_adds_up_to_the_same_total_and_copies_count_once(cli):
    for name in ("claude_fork", "codex_fork"):
        shutil.copytree(HERE / "cases" / name, f"logs/{name}")
    copy = gzip.compress(Path("logs/codex_fork/parent.jsonl").read_bytes())
    write("logs", {"backup/parent.jsonl.gz": copy, "notes.txt": "", "settings.json": "{}"})
    for by, row_count in (("file", 5), ("day", 1), ("model", 2), ("project", 1), ("agent", 2)):
        result = cli("bill", "logs", "logs/claude_fork", "--by", by, "--format", "json")
        rows = json.loads(result.out)
        assert len(rows) == row_count and by in rows[0]
        assert sum(row["requests"] for row in rows) == 6
        assert sum(row["cost_usd"] for row in rows) == pytest.approx(0.0135 + 0.04625)
        assert "not logs, and were skipped: 2" in result.err
    assert cli("bill", "logs").out.splitlines()[-1].split()[:2] == ["total", "6"]


def test_many_logs_give_the_same_rows_on_all_cores(monkeypatch):
    folder = HERE / "cases"
    alone = Bill(read(folder), {}, "file").rows()
    monkeypatch.setattr("runner.trajectories.parallel._PARALLEL_FROM_BYTES", 0)
    assert Bill(read(folder), {}, "file").rows() == alone
    monkeypatch.setattr("runner.trajectories.parallel._SPAWN_FROM_BYTES", 0)
    assert Bill(read(folder), {}, "file").rows() == alone


@pytest.mark.parametrize(
    ("name", "counts", "cost"),
    [
        ("mini_swe_agent", [12_469, 33_155_978, 176_672_467, 0, 3_279_208], 140.76),
        # ccusage 20.0.24 gives the same dollars for these two.
        ("claude_code", [808, 1592, 49_191_508, 2_734_903, 1_640_470], 92.44),
        ("codex", [509, 2_485_388, 26_817_920, 0, 294_929], 34.68),
    ],
)
@pytest.mark.slow
def test_totals_of_public_runs(name, counts, cost):
    total = total_of(unpacked(name))
    assert ([total[column] for column in COLUMNS], round(total["cost_usd"], 2)) == (counts, cost)


@pytest.mark.parametrize(
    ("name", "tier", "input_price"),
    [
        ("anthropic/claude-sonnet-4-5", None, 3),
        ("bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", None, 3.3),
        ("vertex_ai/claude-sonnet-4-5@20250929", None, 3),
        ("openrouter/google/gemini-3-pro-preview", None, 2),
        ("gpt-5.4", "priority", 5),
        ("gpt-5.4", "flex", 1.25),
    ],
)
def test_gateways_clouds_and_tiers_are_priced(name, tier, input_price):
    assert find_rate([name], {}, 10, "2026-12-01", tier).input == input_price


def test_a_gateways_cache_fields_inside_openais_form():
    usage = {"prompt_tokens": 100, "completion_tokens": 1, "cache_read_input_tokens": 60}
    assert read_usage(usage | {"cache_creation_input_tokens": 30}) == Usage(10, 1, 60, 30)


def test_unknown_costs_and_counts_are_null(cli):
    write_log(jsonl(reply("a", 10), reply("b", 20, "mine")))
    write(".", {"p.yaml": "prices: {mine: {input: 1, output: 2}}"})
    assert totals(cli, "log")[1:] == (None, "warning: log: no price for mine; supply one with --prices\n")
    assert totals(cli, "log", "--prices", "p.yaml")[1] == pytest.approx((25 + 10 + 20 + 2) / 1e6)
    write_log(jsonl(reply("a", 10) | {"usage": None}))
    assert totals(cli, "log")[:2] == ([1, None, None, None, None], None)


def test_codex_totals_that_are_inherited_or_reset():
    def usage(input_tokens):
        return {"input_tokens": input_tokens, "cached_input_tokens": 0, "output_tokens": 0}

    def token_count(total, last):
        info = {"total_token_usage": usage(total), "last_token_usage": usage(last)}
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}

    records = [token_count(900, 100), token_count(950, 50), token_count(950, 50), token_count(30, 30)]
    assert [request.usage.input for request in requests_in(write_log(jsonl(*records)))] == [100, 50, 30]


def test_two_ledgers_are_compared_turn_by_turn(cli):
    def ledger(*requests):
        rows = [
            {"turn": turn, "purpose": purpose, "billed_input": tokens, "billed_output": 1}
            for turn, purpose, tokens in requests
        ]
        return jsonl(*rows)

    first = ledger(("1", "main", 100), ("2", "main", 200), ("2", "main", 300))
    second = ledger(
        ("1", "main", 100), ("1", "extract", 40), ("2", "embed", 5), ("2", "main", 50), ("3", "main", 7)
    )
    write(".", {"a": first, "b": second})
    rows = json.loads(cli("bill", "--compare", "a", "b", "--format", "json").out)
    columns = (
        "turn",
        "a_first_request",
        "b_first_request",
        "a_requests",
        "a_main",
        "b_extract",
        "b_embed",
        "b_all",
    )
    assert [[row[name] for name in columns] for row in rows] == [
        ["1", 100, 100, 1, 101, 41, 0, 142],
        ["2", 200, 50, 2, 502, 0, 6, 57],
        ["3", None, 7, None, None, 0, 0, 8],
        ["all", 300, 157, 3, 603, 41, 6, 207],
        ["change %", None, -47.67, None, None, None, None, -65.67],
    ]
    assert {row["pairing"] for row in rows} == {"unpaired"}


def test_usage_is_read_from_token_details_and_iterations():
    details = {"cached_tokens": 6, "cache_write_tokens": 3}
    with_details = {"input_tokens": 10, "input_tokens_details": details, "output_tokens": 4}
    assert read_usage(with_details) == Usage(1, 4, 6, 3)
    compacted = {"input_tokens": 1, "output_tokens": 2}
    steps = [compacted | {"type": "message"}, {"type": "compaction", "input_tokens": 10, "output_tokens": 20}]
    assert read_usage(compacted | {"iterations": steps}) == Usage(11, 22)


@given(
    st.sampled_from(["claude-sonnet-4-5", "gpt-5", "gpt-4o", "gemini-2.5-pro"]),
    st.lists(st.integers(0, 150_000), min_size=5, max_size=5),
)
def test_cost_matches_the_genai_prices_library(model, counts):
    usage = Usage(*counts[:3], counts[3] + counts[4], counts[4])
    library_usage = genai_prices.Usage(
        input_tokens=usage.prompt,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=usage.cache_write_1h,
    )
    expected = float(genai_prices.calc_price(library_usage, model).total_price)
    assert find_rate([model], {}, usage.prompt).cost(usage) == pytest.approx(expected)


KEYS = """type message usage id model choices delta payload info total_token_usage input_tokens prompt_tokens
role content billed_input purpose response object output timestamp"""
WORDS = "assistant user message message_start message_delta event_msg response.completed list tool_use gpt-4o"
VALUES = st.recursive(
    st.none() | st.integers(-1, 9) | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=12,
)


@given(st.lists(VALUES, max_size=4))
def test_any_log_is_read_or_rejected(records):
    try:
        log = requests_in(write_log(jsonl(*records)))
    except InputError:
        return
    assert total_of("log")["requests"] == len(log)
    assert side_by_side(log, log, {})[-2]["turn"] == "all"


def test_replies_that_reuse_an_id_are_priced_at_their_own_dates_with_their_hidden_reasoning(cli):
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0, "total_tokens": 1_100_000}
    completion = {"id": "7", "object": "chat.completion", "model": "o3", "choices": [], "usage": usage}
    # In June 2025, o3 fell from $10 to $2 per million input tokens, and from $40 to $8 for output.
    times = (1_746_100_000, 1_760_000_000, 1_760_000_000)
    write_log(jsonl(*(completion | {"created": time} for time in times)))
    assert totals(cli, "log")[:2] == ([2, 2_000_000, 0, 0, 200_000], pytest.approx(14 + 2.8))


def test_a_comparison_omits_totals_that_include_a_request_without_usage():
    rows = [{"turn": "1", "billed_input": tokens, "billed_output": tokens} for tokens in (None, 9000)]
    log = requests_in(write_log(jsonl(*rows)))
    for row in side_by_side(log, log, {}):
        assert row["a_first_request"] is None
        assert row["a_all"] is None


def test_a_known_model_keeps_its_cache_discount_under_a_price_that_omits_it():
    def cache_prices(model, **prices):
        rate = find_rate([model], {model: {"input": 6, **prices}})
        return rate.cache_read, rate.cache_write

    assert cache_prices("claude-sonnet-4-5") == pytest.approx((0.6, 7.5))
    assert cache_prices("claude-sonnet-4-5", cache_read=1) == (1, 6)
    assert cache_prices("my-model") == (6, 6)


def claude_reply(number, prompt_tokens, output, text="ok", **fields):
    usage = {"input_tokens": prompt_tokens, "output_tokens": output}
    message = {"id": f"msg_{number:016}", "model": "claude-sonnet-4-5", "content": text, "usage": usage}
    return {"type": "assistant", "message": message, **fields}


def claude_user(content="Go.", **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def stream_totals(prompt_tokens, output):
    counts = {"inputTokens": prompt_tokens, "outputTokens": output}
    return {"type": "result", "session_id": "s", "modelUsage": {"claude-sonnet-4-5": counts}}


STREAM = (
    claude_reply(1, 1000, 1, session_id="s"),
    claude_reply(2, 3000, 1, "word " * 100, session_id="s"),
    stream_totals(4000, 2200),
)


def test_logged_output_comes_before_a_share_of_a_streams_total():
    project = jsonl(claude_reply(1, 1000, 2000), claude_reply(2, 3000, 200))
    write(".", {"a": jsonl(*STREAM), "b": project})
    assert total_of("a", "b")["output_tokens"] == total_of("b", "a")["output_tokens"] == 2200


@pytest.mark.parametrize(
    ("prompt_tokens", "closing", "expected"),
    [
        (3300, [(3300, 500)], (7300, 2700)),
        (3300, [(7300, 2700)], (7300, 2700)),
        (5000, [(5000, 3000)], (9000, 5200)),
        (3300, [(7300, 2700), (7300, 2700), (0, 0)], (7300, 2700)),
    ],
)
def test_a_resumed_stream_starts_its_totals_again_or_carries_them_on(prompt_tokens, closing, expected):
    resumed = [claude_reply(3, prompt_tokens, 1, session_id="s"), *(stream_totals(*c) for c in closing)]
    total = total_of(write_log(jsonl(*STREAM, *resumed)))
    assert (total["input_tokens"], total["output_tokens"]) == expected


def test_audit_and_bill_agree_on_a_fork_with_a_rewind():
    result = claude_user([{"type": "tool_result", "tool_use_id": "t", "content": "x"}], uuid="r")
    parent = [claude_user(), claude_reply(1, 1000, 1), result, claude_user("Skill.", isMeta=True)]
    parent.append(claude_reply(2, 30_000, 1))
    fork = [*parent, claude_user(parentUuid="r"), claude_reply(3, 1100, 1)]
    write(".", {"a": jsonl(*parent), "b": jsonl(*fork), "c": jsonl(*fork)})
    tables = [audit_log(AuditSettings({}), billed) for billed in read("a", "b", "c").logs]
    assert [row["input_tokens"] for t in tables for row in t.get("trajectories", ())] == [31_000, 1100]


@pytest.mark.parametrize("copied", [{"sessionId": "p"}, {"sessionId": "f", "forkedFrom": {"sessionId": "p"}}])
def test_a_parent_that_goes_on_after_its_fork_is_still_the_parent(copied):
    def at(minute):
        return {"timestamp": f"2026-01-01T00:0{minute}:00Z", "parentUuid": "u"}

    shared = claude_reply(1, 1000, 1, sessionId="p", **at(1))
    parent = jsonl(shared, claude_reply(2, 1000, 1, sessionId="p", **at(9)))
    fork = jsonl(shared | copied, claude_reply(3, 1000, 1, sessionId="f", **at(2)))
    write(".", {"parent": parent, "fork": fork})
    trajectories = read("fork", "parent").trajectories
    assert [(t.parent, len(t.own_requests)) for t in trajectories] == [("parent", 1), (None, 2)]


def test_the_order_of_the_arguments_does_not_decide_whose_request_it_is():
    write(".", {name: jsonl(claude_reply(1, 1000, 1, cwd=f"/{name}")) for name in "ab"})
    for order in ("ab", "ba"):
        assert [row["project"] for row in Bill(read(*order), {}, "project").rows()] == ["/a"]


def test_codex_sessions_joined_in_one_file_have_their_own_totals():
    records = []
    for name, tokens in (("a", 10_000), ("b", 15_000)):
        info = {"total_token_usage": {"input_tokens": tokens, "output_tokens": 1}}
        records.append({"type": "session_meta", "payload": {"id": name, "cwd": name}})
        records.append({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
    rows = Bill(read(write_log(jsonl(*records))), {}, "project").rows()
    assert [(row["project"], row["input_tokens"]) for row in rows] == [("a", 10_000), ("b", 15_000)]


def test_whole_anthropic_replies_that_share_a_short_id_all_count(cli):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
    replies = [message | {"usage": {"input_tokens": n, "output_tokens": 10}} for n in (1000, 5000)]
    assert totals(cli, write_log(jsonl(*replies)))[0] == [2, 6000, 0, 0, 20]


def test_a_fork_without_its_parent_says_what_is_not_counted():
    (note,) = read(HERE / "cases/codex_fork/child.jsonl").notes()
    assert note.endswith("are not counted: 2")
    (note,) = read(HERE / "cases/codex_fork").notes()
    assert note.endswith("counted once: 2")


def test_a_log_whose_replies_are_all_invalid_has_no_cost(cli):
    assert totals(cli, write_log(jsonl(claude_reply(1, -1, 1))))[:2] == ([0, None, None, None, None], None)


@pytest.mark.parametrize(("sample", "expected"), [("atif.json", "atif"), ("otel_any_agent.json", "otel")])
def test_the_format_is_not_the_agent_that_the_log_names(sample, expected):
    assert total_of(HERE / "samples" / sample)["format"] == expected


def test_with_no_path_it_reads_the_usual_folders(cli, tmp_path, monkeypatch):
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "PI_CODING_AGENT_DIR",
        "GEMINI_CLI_HOME",
        "XDG_DATA_HOME",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    nothing = cli("bill")
    assert nothing.code == 2 and ".gemini/tmp/*/chats" in nothing.err
    files = {"s.jsonl": jsonl(claude_reply(1, 1000, 1)), "s/subagents/agent-a.meta.json": "{}"}
    write(tmp_path / ".claude/projects/p", files)
    result = cli("bill", "--format", "json")
    assert [row["input_tokens"] for row in json.loads(result.out)] == [1000]
    assert "not logs" not in result.err


def test_a_folder_of_damaged_logs_warns_of_each_line_and_counts_copied_requests_once(cli):
    folder = HERE / "cases/damaged"
    assert sum(total_of(path)["requests"] for path in folder.iterdir()) == 5
    # Two of the three files hold the same two requests: the same ids, session, times and usage.
    counts, _, warnings = totals(cli, folder, "--by", "agent")
    assert counts[0] == 3
    assert "nul.jsonl, line 3" in warnings and "spliced.jsonl, line 3" in warnings
    assert "counted once: 2" in warnings


@pytest.mark.parametrize("command", ["bill", "audit"])
def test_a_misspelt_model_gets_a_suggestion_and_still_no_price(cli, command):
    result = cli(command, write_log(jsonl(reply("a", 10, "claude-sonet-4-5"))))
    assert "claude-sonet-4-5 has no price; did you mean 'claude-sonnet-4-5'?" in result.err
    assert total_of("log")["cost_usd"] is None
