import json
from pathlib import Path

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from provider import anthropic_events, openai_events
from runner.analysis.bill_totals import file_totals, side_by_side
from runner.contract import Usage
from runner.errors import InputError
from runner.models.prices import find_rate
from runner.models.usage import read_usage
from runner.trajectories.usage_logs import read_log
from support import dataset, jsonl, write

HERE = Path(__file__).parent
COLUMNS = ("requests", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


def totals(cli, path, *flags):
    done = cli("bill", path, "--format", "json", *flags)
    assert done.code == 0, done.err
    (row,) = json.loads(done.out)
    return [row[name] for name in COLUMNS], row["cost_usd"], done.err


def reply(name, prompt, model="gpt-4o"):
    return {
        "id": name,
        "model": model,
        "choices": [],
        "usage": {"prompt_tokens": prompt, "completion_tokens": 1},
    }


@pytest.mark.parametrize(
    ("case", "counts", "cost"),
    [
        ("streamed", [1, 12, 4000, 300, 159], 12 * 3 + 4000 * 0.3 + 300 * 3.75 + 159 * 15),
        ("cumulative", [2, 2200, 800, 0, 300], 2200 * 1.25 + 800 * 0.125 + 300 * 10),
        ("cached", [1, 1647, 115_584, 0, 40], 1647 * 2.5 + 115_584 * 1.25 + 40 * 10),
    ],
)
def test_the_cases_from_the_field(cli, case, counts, cost):
    text = (HERE / f"usage_{case}.jsonl").read_text()
    pretty = json.dumps([*map(json.loads, text.splitlines())], indent=2)
    for saved in (
        text,
        text.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{text}\n\n".encode() + b"\0\0",
        pretty,
    ):
        assert totals(cli, write(".", {"log": saved}) / "log") == (counts, pytest.approx(cost / 1e6), "")


def test_a_real_conversation(cli):
    counts, cost, _ = totals(cli, dataset("transcripts/pi.jsonl"))
    assert (counts, round(cost, 2)) == ([453, 1049, 43_229_469, 4_296_232, 83_156], 30.33)


@pytest.mark.parametrize("program", ["claude_code", "codex", "pi"])
def test_the_format_is_detected(program):
    assert read_log(dataset(f"transcripts/{program}.jsonl")).formats == [program]


@pytest.mark.parametrize("events", [openai_events, anthropic_events])
def test_a_saved_stream_counts_once_a_reply(cli, events):
    body, bill = (
        {"model": "m", "stream": True, "stream_options": {"include_usage": True}},
        {"input": 5, "read": 7, "output": 9},
    )
    stream = "".join(
        f"event: x\ndata: {json.dumps(e)}\n\n" for n in (1, 2) for e in events(body, "hi", bill, n)
    )
    assert totals(cli, write(".", {"log": stream + "data: [DONE]\n"}) / "log")[0] == [2, 10, 14, 0, 18]


def test_a_torn_last_line_is_skipped_and_any_other_is_an_error(cli):
    whole = jsonl(reply("a", 10), reply("b", 20))
    counts, _, warning = totals(cli, write(".", {"log": whole.encode() + '{"id": "é'.encode()[:-1]}) / "log")
    assert (counts[:2], "line 3: skipped" in warning) == ([2, 30], True)
    for text, cause in (
        (f'{{"id": "c\n{whole}', "line 1: not valid JSON"),
        ('{"a": 1}\n', "no usage found"),
        (jsonl(reply("a", -1)), "line 1: prompt_tokens is no count"),
    ):
        done = cli("bill", write(".", {"log": text}) / "log")
        assert (done.code, cause in done.err) == (2, True)


def test_what_is_unknown_is_null(cli):
    write(
        ".",
        {
            "log": jsonl(reply("a", 10), reply("b", 20, "mine")),
            "p.yaml": "prices: {mine: {input: 1, output: 2}}",
        },
    )
    assert totals(cli, "log")[1:] == (None, "warning: log: no price for mine; --prices gives one\n")
    assert totals(cli, "log", "--prices", "p.yaml")[1] == pytest.approx((25 + 10 + 20 + 2) / 1e6)
    write(".", {"log": jsonl(reply("a", 10) | {"usage": None})})
    assert totals(cli, "log")[:2] == ([1, None, None, None, None], None)


def test_codex_counters_that_are_inherited_or_start_again():
    def counted(total, last):
        info = {
            f"{n}_token_usage": {"input_tokens": t, "cached_input_tokens": 0, "output_tokens": 0}
            for n, t in (("total", total), ("last", last))
        }
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}

    log = read_log(
        write(".", {"log": jsonl(counted(900, 100), counted(950, 50), counted(950, 50), counted(30, 30))})
        / "log"
    )
    assert [request.usage.input for request in log.requests] == [100, 50, 30]


def test_two_ledgers_turn_by_turn(cli):
    def rows(*requests):
        return jsonl(
            *({"turn": t, "purpose": p, "billed_input": n, "billed_output": 1} for t, p, n in requests)
        )

    first = rows(("1", "main", 100), ("2", "main", 200), ("2", "main", 300))
    write(
        ".",
        {
            "a": first,
            "b": rows(
                ("1", "main", 100),
                ("1", "extract", 40),
                ("2", "embed", 5),
                ("2", "main", 50),
                ("3", "main", 7),
            ),
        },
    )
    done = cli("bill", "--compare", "a", "b", "--format", "json")
    shown = (
        "turn",
        "a_first_request",
        "b_first_request",
        "a_requests",
        "a_main",
        "b_extract",
        "b_embed",
        "b_all",
    )
    assert [[row[name] for name in shown] for row in json.loads(done.out)] == [
        ["1", 100, 100, 1, 101, 41, 0, 142],
        ["2", 200, 50, 2, 502, 0, 6, 57],
        ["3", None, 7, None, None, 0, 0, 8],
        ["all", 300, 157, 3, 603, 41, 6, 207],
        ["change %", None, -47.67, None, None, None, None, -65.67],
    ]
    assert {row["pairing"] for row in json.loads(done.out)} == {"unpaired"}


def test_usage_in_each_spelling():
    details = {"cached_tokens": 6, "cache_write_tokens": 3}
    assert read_usage({"input_tokens": 10, "input_tokens_details": details, "output_tokens": 4}) == Usage(
        1, 4, 6, 3
    )
    compacted = {"input_tokens": 1, "output_tokens": 2}
    steps = [compacted | {"type": "message"}, {"type": "compaction", "input_tokens": 10, "output_tokens": 20}]
    assert read_usage(compacted | {"iterations": steps}) == Usage(11, 22)


@given(
    st.sampled_from(["claude-sonnet-4-5", "gpt-5", "gpt-4o", "gemini-2.5-pro"]),
    st.lists(st.integers(0, 150_000), min_size=5, max_size=5),
)
def test_money_equals_the_tables_own_sum(model, counts):
    usage = Usage(*counts[:3], counts[3] + counts[4], counts[4])
    theirs = genai_prices.Usage(
        input_tokens=usage.prompt,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=usage.cache_write_1h,
    )
    expected = float(genai_prices.calc_price(theirs, model).total_price)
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
def test_any_log_is_read_or_refused(records):
    try:
        log = read_log(write(".", {"log": jsonl(*records)}) / "log")
    except InputError:
        return
    assert file_totals("log", log, {})["requests"] == len(log.requests)
    assert side_by_side(log, log, {})[-2]["turn"] == "all"


def test_replies_that_reuse_an_id_are_priced_at_their_own_dates_with_their_hidden_reasoning(cli):
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0, "total_tokens": 1_100_000}
    whole = {"id": "7", "object": "chat.completion", "model": "o3", "choices": [], "usage": usage}
    # The price of o3 fell from 10 and 40 to 2 and 8 in June 2025.
    write(
        ".", {"log": jsonl(*(whole | {"created": t} for t in (1_746_100_000, 1_760_000_000, 1_760_000_000)))}
    )
    assert totals(cli, "log")[:2] == ([2, 2_000_000, 0, 0, 200_000], pytest.approx(14 + 2.8))


def test_a_comparison_shows_no_figure_that_lacks_a_part():
    rows = [{"turn": "1", "billed_input": n, "billed_output": n} for n in (None, 9000)]
    log = read_log(write(".", {"log": jsonl(*rows)}) / "log")
    assert {row[f"a_{name}"] for row in side_by_side(log, log, {}) for name in ("first_request", "all")} == {
        None
    }
