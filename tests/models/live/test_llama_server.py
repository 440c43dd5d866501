"""Checks billing against the counters and log of a real llama-server, which `make test-live` sets up."""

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
USAGE_KINDS = ("input", "cache_read", "output")


class LlamaServer:
    def __init__(self, port, log):
        self.url = f"http://127.0.0.1:{port}"
        self.log = log

    def is_ready(self):
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/health").ok

    def usage(self):
        counters = dict(re.findall(r"^llamacpp:(\w+) (\S+)$", requests.get(f"{self.url}/metrics").text, re.M))
        uncached = int(counters["prompt_tokens_total"])
        output = int(counters["tokens_predicted_total"])
        # A finished slot holds the whole prompt, and every token of the reply but the last.
        slot_sizes = re.findall(r"stop processing: n_tokens = (\d+)", self.log.read_text())
        total = sum(int(size) + 1 for size in slot_sizes)
        return {"input": uncached, "cache_read": total - uncached - output, "output": output}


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
    server = LlamaServer(port, tmp_path / "llama.log")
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
    base_url = f"{llama.url}/v1" if api == "openai" else llama.url
    return (
        "task=explore",
        f"model={api}",
        f"model.base_url={base_url}",
        "model.name=small",
        "model.temperature=0",
        "model.max_output=60",
        "cap.tokens=99999",
    )


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_conversation_with_tool_calls_is_billed_as_the_server_counts(cli, llama, api):
    cli.sweep("arm=explore", "limit=2", "model.concurrency=1", *settings(llama, api))
    roles_by_item = cli.column("SELECT list(role ORDER BY step)[2:5] FROM messages GROUP BY item")
    assert roles_by_item == [["user", "assistant", "tool", "assistant"]] * 2
    (bill,) = cli.sql("FROM bill")
    assert {kind: bill[f"billed_{kind}"] for kind in USAGE_KINDS} == llama.usage()
    assert bill["billed_cache_read"] > 0
    print(api, bill["requests"], llama.usage())


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_context_overflow_is_recognized(cli, llama, api):
    cli.sweep("arm=grep_files", "limit=1", "retriever=blind", "budget=null", *settings(llama, api), code=1)
    assert cli.column("SELECT status FROM requests") == ["overflow"]


def test_the_tap_records_what_the_server_counts(llama):
    import anthropic
    import openai

    request = {
        "model": "small",
        "max_tokens": 50,
        "extra_body": {"temperature": 0},
        "messages": [{"role": "user", "content": "Question: Where is `main` defined?"}],
    }
    schema = {"type": "object", "properties": {"pattern": {"type": "string"}}}
    with tap(llama.url, Recorder(Path("usage.jsonl"), len)) as url:
        chat = openai.OpenAI(base_url=f"{url}/v1", api_key="none").chat.completions
        tools = [{"type": "function", "function": {"name": "grep", "parameters": schema}}]
        assert chat.create(**request, tools=tools).choices[0].message.tool_calls
        chunks = list(chat.create(**request, tools=tools, stream=True))
        assert any(chunk.choices[0].delta.tool_calls for chunk in chunks)
        messages = anthropic.Anthropic(base_url=url, api_key="none").messages
        tools = [{"name": "grep", "input_schema": schema}]
        assert messages.create(**request, tools=tools).stop_reason == "tool_use"
        with messages.stream(**request, tools=tools) as stream:
            assert stream.get_final_message().stop_reason == "tool_use"
        responses = openai.OpenAI(base_url=f"{url}/v1", api_key="none").responses
        assert responses.create(model="small", input="Say hello.", max_output_tokens=8).output_text
        assert list(responses.create(model="small", input="Say hello.", max_output_tokens=8, stream=True))
    rows = [json.loads(line) for line in Path("usage.jsonl").read_text().splitlines()]
    assert [row["called"] for row in rows] == [["grep"]] * 4 + [[]] * 2
    assert {kind: sum(row[f"billed_{kind}"] for row in rows) for kind in USAGE_KINDS} == llama.usage()
    assert llama.usage()["cache_read"] > 0
    print("tap", len(rows), llama.usage())
