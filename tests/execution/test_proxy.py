import http.client
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from mocks.provider import KEY
from runner.errors import InputError
from runner.execution.proxy.recorder import Recorder
from runner.execution.proxy.server import tap
from runner.models.responses import ResponseAccumulator
from support import ROOT, write

PRIVATE_QUESTION = "Where is `the_private_name` defined?"
MESSAGES = [{"role": "user", "content": PRIVATE_QUESTION}]


def read_ledger(path="usage.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_tap_records_streamed_and_plain_requests_from_both_sdks(cli, provider):
    import anthropic
    import openai

    provider.fault = lambda number: (429, "slow down") if number == 1 else None
    with tap(f"{provider.url}/v1", Recorder(Path("usage.jsonl"), len)) as url:
        client = openai.OpenAI(base_url=url)
        request = {
            "model": "gpt-4o",
            "messages": MESSAGES,
            "tools": [{"type": "function", "function": {"name": "grep"}}],
        }
        assert client.chat.completions.create(**request).choices[0].message.tool_calls
        # The tap requests usage itself, and hides that chunk from a client that does not expect it.
        assert all(chunk.choices for chunk in client.chat.completions.create(**request, stream=True))
        stream = client.chat.completions.create(
            **request, stream=True, stream_options={"include_usage": True}
        )
        assert list(stream)[-1].usage
        client.embeddings.create(
            model="text-embedding-3-small", input=[PRIVATE_QUESTION], encoding_format="float"
        )
        client = anthropic.Anthropic(base_url=f"{url}/turn/T%202/purpose/extract")
        request = {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": MESSAGES}
        assert client.messages.create(**request).content[0].text == "ANSWER:\nnone"
        with client.messages.stream(
            **request, tools=[{"name": "grep"}], extra_headers={"X-Ctxbench-Turn": "T3"}
        ) as stream:
            assert stream.get_final_message().content[0].name == "grep"
        rows = read_ledger()
    billed = [
        {"input": row["billed_input"], "read": row["billed_cache_read"], "output": row["billed_output"]}
        for row in rows
    ]
    assert billed == provider.billed
    assert [(row["turn"], row["purpose"], row["called"], row["retries"], row["status"]) for row in rows] == [
        ("1", "main", ["grep"], 1, "ok"),
        ("1", "main", ["grep"], 0, "ok"),
        ("1", "main", ["grep"], 0, "ok"),
        ("1", "embed", [], 0, "ok"),
        ("T 2", "extract", [], 0, "ok"),
        ("T3", "extract", ["grep"], 0, "ok"),
    ]
    assert rows[0]["est_user"] == len(PRIVATE_QUESTION)
    assert len({row["est_output"] for row in rows[:3]}) == 1
    assert all(KEY in key for key in provider.keys)
    assert not any(secret in str(rows) for secret in (KEY, "the_private_name", "ANSWER"))
    (total,) = json.loads(cli("bill", "usage.jsonl", "--format", "json").out)
    assert (total["requests"], total["output_tokens"]) == (6, provider.total("output"))


def test_the_tap_forwards_only_to_its_upstream(provider, closed_port):
    with tap(f"{provider.url}/v1", Recorder(Path("usage.jsonl"), len)) as url:
        for path in (f"{closed_port}/v1/messages", "/../v1/messages", "/%2e%2e/v1/messages"):
            connection = http.client.HTTPConnection(url.removeprefix("http://"))
            connection.request("POST", path, "{}")
            assert connection.getresponse().status == 403
        body = json.dumps({"model": "m", "messages": MESSAGES}).encode()
        reply = requests.post(
            f"{url}/messages",
            iter([body[:9], body[9:]]),
            headers={"Host": closed_port.removeprefix("http://")},
        )
    assert (reply.status_code, len(provider.bodies), len(read_ledger())) == (200, 1, 1)
    with tap(closed_port, Recorder(Path("usage.jsonl"), len)) as url:
        assert requests.post(f"{url}/v1/messages", body).status_code == 502
    assert len(read_ledger()) == 1


def test_an_interrupted_stream_has_no_output_count():
    accumulator = ResponseAccumulator()
    accumulator.add(
        {"type": "message_start", "message": {"id": "m", "usage": {"input_tokens": 5, "output_tokens": 1}}}
    )
    assert accumulator.usage == {"input_tokens": 5, "output_tokens": None}


def test_the_tap_command_appends_to_a_ledger_and_rejects_other_files(provider):
    write(".", {"usage.jsonl": '{"item": null, "turn": "4"}\n{"item": null, "tu', "notes.txt": "mine"})
    with pytest.raises(InputError, match="not a ledger"):
        Recorder(Path("notes.txt"), len)
    command = [sys.executable, "-m", "runner", "tap", "--upstream", provider.url, "--tokenizer", "chars4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        requests.post(f"{url}/v1/messages", json={"model": "m", "messages": MESSAGES})
        process.send_signal(signal.SIGTERM)
    assert url.startswith("http://127.0.0.1:")
    assert process.returncode == 0
    assert [row["turn"] for row in read_ledger()] == ["4", "5"]


@pytest.fixture
def agent(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("SEEN", str(tmp_path / "seen"))
    command = [sys.executable, str(ROOT / "tests/mocks/outside_agent.py"), "{model}"]
    agent_config = {"command": command, "pass_env": ["SEEN"], "testing": ["gr*"]}
    write(".", {"conf/arm/mine.yaml": json.dumps({"agent": agent_config})})
    return ("arm=mine", *provider.settings("openai"), "model.max_output=50")


def test_an_outside_agent_obeys_the_cap_and_never_sees_the_api_key(cli, provider, agent, tmp_path):
    settings = (*agent, "task=explore", "limit=2", "model.concurrency=1")
    assert "stopped at the cap" in cli.sweep(*settings, "cap.tokens=1100", code=1).err
    assert len(provider.billed) == 2
    cli.sweep(*settings, "cap.usd=1")
    (row,) = cli.sql("FROM summary")
    assert (row["success"], row["attribution"], row["adopted"], len(provider.billed)) == (1, 1, 1, 4)
    assert row["billed_tokens"] * 2 == provider.total("input", "read", "output")
    assert len({body["tools"][0]["function"]["description"] for body in provider.bodies}) == 2
    assert {body["max_tokens"] for body in provider.bodies} == {50}
    assert all(KEY in key for key in provider.keys)
    assert KEY not in (tmp_path / "seen").read_text()
    stored_texts = cli.column("SELECT text FROM contexts UNION SELECT text FROM messages")
    assert all("not stored" in text for text in stored_texts)


def test_an_outside_agents_edits_are_kept_except_those_to_tests(cli, provider, agent):
    def reply(body):
        if len(body["messages"]) > 1:
            return "Done."
        path = "check.py" if "cheat" in body["messages"][0]["content"] else "lib.py"
        return [("write", json.dumps({"path": path, "text": "N = 2\n"}))]

    provider.reply = reply
    task = {"fix": {"path": "lib.py", "old": "1", "new": "2"}, "command": "{python} check.py"}
    write("repo", {"lib.py": "N = 1\n", "check.py": "import lib\nassert lib.N == 2\n"})
    write(".", {"t.yaml": json.dumps([task | {"issue": issue} for issue in ("be fair", "cheat")])})
    cli.sweep(
        *agent,
        "task=swe",
        "task.path=t.yaml",
        "corpus=local",
        "corpus.path=repo",
        "run_code=true",
        "cap.usd=1",
    )
    assert cli.column("SELECT success FROM results") == [1, 0]


def test_an_outage_is_not_scored_against_an_agent_that_exits_0(cli, provider):
    script = "import requests; requests.post('{url}/messages', '[]', headers=dict(authorization='{key}'))"
    command = [sys.executable, "-c", script]
    write(".", {"conf/arm/soft.yaml": json.dumps({"agent": {"command": command}})})
    provider.fault = lambda number: (503, "busy")
    result = cli.sweep(
        "arm=soft", "task=explore", "limit=1", *provider.settings("openai"), "cap.usd=1", code=1
    )
    assert "the provider failed" in result.err
    assert 'HTTP 503: {"error": {"message": "busy"}}' in result.err
    assert "outputs/agents" in result.err
