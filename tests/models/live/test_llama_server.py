"""Against a real llama-server, which `make test-live` sets up. Its own counters and log are the oracle."""

import json
import os
import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from runner.execution.proxy.recorder import Recorder
from runner.execution.proxy.server import tap
from support import eventually

pytestmark = pytest.mark.skipif("CTXBENCH_LIVE_MODEL" not in os.environ, reason="make test-live runs these")
KINDS = ("input", "cache_read", "output")


class Llama:
    def __init__(self, port, log):
        self.url, self.log = f"http://127.0.0.1:{port}", log

    def is_ready(self):
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/health").ok

    def usage(self):
        counters = dict(re.findall(r"^llamacpp:(\w+) (\S+)$", requests.get(f"{self.url}/metrics").text, re.M))
        uncached, output = (int(counters[name]) for name in ("prompt_tokens_total", "tokens_predicted_total"))
        # A finished slot holds the whole prompt, and every token of the reply but the last.
        held = [int(n) + 1 for n in re.findall(r"stop processing: n_tokens = (\d+)", self.log.read_text())]
        return {"input": uncached, "cache_read": sum(held) - uncached - output, "output": output}


@pytest.fixture
def llama(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --jinja --ctx-size 2048 --parallel 1 --metrics --offline".split()
    files = [
        "--model",
        os.environ["CTXBENCH_LIVE_MODEL"],
        "--chat-template-file",
        Path(__file__).with_name("chat.jinja"),
    ]
    server = Llama(port, tmp_path / "llama.log")
    with (
        server.log.open("w") as log,
        subprocess.Popen(["llama-server", *files, *flags], stdout=log, stderr=log) as process,
    ):
        try:
            eventually(server.is_ready)
            yield server
        finally:
            process.kill()


def settings(llama, api):
    url = f"model.base_url={llama.url}{'/v1' * (api == 'openai')}"
    return (
        "task=explore",
        f"model={api}",
        url,
        "model.name=small",
        "model.temperature=0",
        "model.max_output=60",
        "cap.tokens=99999",
    )


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_conversation_with_tool_calls_is_billed_as_the_server_counts(cli, llama, api):
    cli.sweep("arm=explore", "limit=2", "model.concurrency=1", *settings(llama, api))
    assert (
        cli.column("SELECT list(role ORDER BY step)[2:5] FROM messages GROUP BY item")
        == [["user", "assistant", "tool", "assistant"]] * 2
    )
    (bill,) = cli.sql("FROM bill")
    assert {kind: bill[f"billed_{kind}"] for kind in KINDS} == llama.usage()
    assert bill["billed_cache_read"] > 0
    print(api, bill["requests"], llama.usage())


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_an_overflow_is_known_for_one(cli, llama, api):
    cli.sweep("arm=grep_files", "limit=1", "retriever=blind", "budget=null", *settings(llama, api), code=1)
    assert cli.column("SELECT status FROM requests") == ["overflow"]


def test_the_tap_records_what_the_server_counts(llama):
    import anthropic
    import openai

    asked = {
        "model": "small",
        "max_tokens": 50,
        "extra_body": {"temperature": 0},
        "messages": [{"role": "user", "content": "Question: Where is `main` defined?"}],
    }
    schema = {"type": "object", "properties": {"pattern": {"type": "string"}}}
    with tap(llama.url, Recorder(Path("usage.jsonl"), len)) as url:
        chat, tools = (
            openai.OpenAI(base_url=f"{url}/v1", api_key="none").chat.completions,
            [{"type": "function", "function": {"name": "grep", "parameters": schema}}],
        )
        assert chat.create(**asked, tools=tools).choices[0].message.tool_calls
        assert any(
            chunk.choices[0].delta.tool_calls
            for chunk in list(chat.create(**asked, tools=tools, stream=True))
        )
        messages, tools = (
            anthropic.Anthropic(base_url=url, api_key="none").messages,
            [{"name": "grep", "input_schema": schema}],
        )
        assert messages.create(**asked, tools=tools).stop_reason == "tool_use"
        with messages.stream(**asked, tools=tools) as stream:
            assert stream.get_final_message().stop_reason == "tool_use"
        responses = openai.OpenAI(base_url=f"{url}/v1", api_key="none").responses
        assert responses.create(model="small", input="Say hello.", max_output_tokens=8).output_text
        assert list(responses.create(model="small", input="Say hello.", max_output_tokens=8, stream=True))
    rows = [json.loads(line) for line in Path("usage.jsonl").read_text().splitlines()]
    assert [row["called"] for row in rows] == [["grep"]] * 4 + [[]] * 2
    assert {kind: sum(row[f"billed_{kind}"] for row in rows) for kind in KINDS} == llama.usage()
    assert llama.usage()["cache_read"] > 0
    print("tap", len(rows), llama.usage())
