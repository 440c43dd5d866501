"""A provider on loopback that speaks three APIs, keeps a prefix cache, and remembers what it billed."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rapidfuzz.distance import Prefix

from mocks import provider_rules as rules

KEY = "sk-test-0123456789abcdef"
# Its tokens are five characters long, so no estimate of ours can pass for its usage.
WIDTH = 5


def look_then_answer(body):
    """Greps for the name if it can, then cites the first place that it has been shown."""
    text = json.dumps(body.get("messages") or body["input"])
    name = re.findall(r"`(\w+)` defined", text)
    if name and body.get("tools") and not re.search("call_id|tool_use_id", text):
        return [("grep", json.dumps({"pattern": rf"(def|class) {name[-1]}\b", "after": 2}))]
    return "ANSWER:\n" + next(iter(re.findall(r"[\w/]+\.\w+:\d+-\d+", text)), "none")


class Provider:
    def __init__(self):
        self.reply = look_then_answer
        # Called with each request's number. It may return (status, message) to fail it.
        self.fault = lambda number: None
        self.has_usage = True
        # Called with each request's number and its reply's events, or its one body. It returns those to send.
        self.edit = lambda number, events: events
        # Whether Claude thinks before each reply.
        self.thinks = False
        self.breakpoints = rules.BreakpointCache()
        # Bytes that each reply promises and never sends, as when a connection breaks.
        self.missing_bytes = 0
        self.stream_type = "text/event-stream"
        # The tier of a request to OpenAI that names none, and whether a dearer tier has capacity.
        self.project_tier = "default"
        self.has_fast_capacity = True
        self.bodies, self.keys, self.billed, self.prompts = [], [], [], []
        self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()

    def tier(self, body):
        asked = body.get("service_tier", "auto")
        tier = {"auto": self.project_tier, "fast": "priority"}.get(asked, asked)
        return tier if self.has_fast_capacity else "default"

    def bill(self, body, said):
        output = len(str(said)) // WIDTH + 1
        if rules.has_breakpoints(body):
            with self.lock:
                read, written, rest = self.breakpoints.use(body, WIDTH)
                self.billed.append({"input": written + rest, "read": read, "output": output})
            return {"input": written + rest, "read": read, "output": output, "written": written}
        plain = re.sub(
            r', "cache_control": \{[^}]*\}',
            "",
            json.dumps(
                [body.get(n) for n in ("tools", "system", "input" if "input" in body else "messages")]
            ),
        )
        with self.lock:
            shared = max((Prefix.similarity(plain, earlier) for earlier in self.prompts), default=0)
            self.prompts.append(plain)
            read = shared // WIDTH if shared > 200 else 0
            bill = {"input": len(plain) // WIDTH - read, "read": read, "output": output}
            self.billed.append(bill)
        return bill

    def total(self, *kinds):
        return sum(bill[kind] for bill in self.billed for kind in kinds)

    def settings(self, api, name="gpt-4o"):
        return [f"model={api}", f"model.name={name}", f"model.base_url={self.url}{'/v1' * (api == 'openai')}"]


def openai_events(body, said, bill, number):
    usage = {
        "prompt_tokens": bill["input"] + bill["read"],
        "completion_tokens": bill["output"],
        "prompt_tokens_details": {"cached_tokens": bill["read"]},
    }
    message = {"role": "assistant", "content": said if isinstance(said, str) else None}
    if not isinstance(said, str):
        message["tool_calls"] = [
            {
                "index": n,
                "id": f"c{number}_{n}",
                "type": "function",
                "function": {"name": name, "arguments": given},
            }
            for n, (name, given) in enumerate(said)
        ]
    head = {"id": f"chat-{number}", "model": f"{body['model']}-2024-08-06", "created": 1}
    if not body.get("stream"):
        return [
            head | {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}
        ]
    chunks = [{"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": "stop"}]
    last = (
        [head | {"choices": [], "usage": usage}]
        if body.get("stream_options", {}).get("include_usage")
        else []
    )
    return [*(head | {"choices": [chunk]} for chunk in chunks), *last]


def responses_events(body, said, bill, number):
    usage = {
        "input_tokens": bill["input"] + bill["read"],
        "input_tokens_details": {"cached_tokens": bill["read"], "cache_write_tokens": bill.get("written", 0)},
        "output_tokens": bill["output"],
        "output_tokens_details": {"reasoning_tokens": 1},
    }
    items = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}]
    if "reasoning.encrypted_content" in body.get("include", ()):
        items[0]["encrypted_content"] = f"sealed {number}"
    if isinstance(said, str):
        content = [{"type": "output_text", "text": said, "annotations": []}]
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "phase": "final_answer"}
        items.append(message | {"content": content})
    else:
        for n, (name, given) in enumerate(said):
            ids = {"id": f"fc_{number}_{n}", "call_id": f"c{number}_{n}"}
            items.append(ids | {"type": "function_call", "name": name, "arguments": given})
    head = {"id": f"resp_{number}", "object": "response", "model": body["model"], "error": None, "output": []}
    done = head | {"status": "completed", "usage": usage}
    if not body.get("stream"):
        return [done | {"output": items}]
    return [
        {"type": "response.created", "response": head | {"status": "in_progress", "service_tier": "auto"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        # As on ChatGPT's server, the last event does not repeat the items.
        {"type": "response.completed", "response": done},
    ]


def name_tier(provider, body, events):
    for event in events:
        reply = event.get("message") or event.get("response") or event
        if reply.get("type") == "message":
            is_fast = body.get("speed") == "fast" and provider.has_fast_capacity
            reply["usage"] |= {"service_tier": "standard", "speed": "fast" if is_fast else "standard"}
        elif "choices" in reply or reply.get("status") == "completed":
            reply["service_tier"] = provider.tier(body)


def anthropic_events(body, said, bill, number):
    written = bill.get("written", bill["input"] if "cache_control" in json.dumps(body) else 0)
    usage = {
        "input_tokens": bill["input"] - written,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": bill["read"],
        "output_tokens": bill["output"],
    }
    blocks = (
        [{"type": "text", "text": said}]
        if isinstance(said, str)
        else [
            {"type": "tool_use", "id": f"t{number}_{n}", "name": name, "input": json.loads(given)}
            for n, (name, given) in enumerate(said)
        ]
    )
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"]}
    if not body.get("stream"):
        return [head | {"content": blocks, "stop_reason": "end_turn", "usage": usage}]
    events = [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}
    ]
    for index, block in enumerate(blocks):
        is_text = block["type"] == "text"
        delta = (
            {"type": "text_delta", "text": said}
            if is_text
            else {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        )
        events += [
            {
                "type": "content_block_start",
                "index": index,
                "content_block": block | ({"text": ""} if is_text else {"input": {}}),
            },
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    end = {
        "type": "message_delta",
        "delta": {"stop_reason": "end_turn"},
        "usage": {"output_tokens": bill["output"]},
    }
    return [*events, end, {"type": "message_stop"}]


EVENTS_BY_PATH = {
    "/v1/chat/completions": openai_events,
    "/v1/responses": responses_events,
    "/v1/messages": anthropic_events,
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        provider, body = (
            self.server.provider,
            json.loads(self.rfile.read(int(self.headers["content-length"]))),
        )
        with provider.lock:
            provider.bodies.append(body)
            provider.keys.append(self.headers.get("x-api-key") or self.headers.get("authorization"))
            number, provider.at_once = len(provider.bodies), provider.at_once + 1
            provider.most_at_once = max(provider.most_at_once, provider.at_once)
        fault = provider.fault(number)
        with provider.lock:
            provider.at_once -= 1
        self.path = self.path.partition("?")[0]
        if self.path not in (*EVENTS_BY_PATH, "/v1/embeddings"):
            fault = 404, self.path
        elif not fault and (broken := rules.broken_rule(self.path, body)):
            fault = 400, broken
        if fault:
            return self.send(fault[0], json.dumps({"error": {"message": fault[1]}}) if fault[1] else "")
        if self.path.endswith("/embeddings"):
            return self.embed(provider, body)
        said = provider.reply(body)
        events = EVENTS_BY_PATH[self.path](body, said, provider.bill(body, said), number)
        name_tier(provider, body, events)
        if not body.get("stream"):
            rules.sign(body, events[0], provider.thinks)
        events = provider.edit(number, events)
        if not body.get("stream"):
            return self.send(200, json.dumps(events[0] | ({} if provider.has_usage else {"usage": None})))
        lines = [
            f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" if "type" in e else f"data: {json.dumps(e)}\n\n"
            for e in events
        ]
        return self.send(
            200, "".join(lines) + "data: [DONE]\n\n" * ("type" not in events[0]), provider.stream_type
        )

    def embed(self, provider, body):
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        tokens = sum(len(text) // WIDTH + 1 for text in texts)
        provider.billed.append({"input": tokens, "read": 0, "output": 0})
        data = [
            {"index": n, "embedding": [text.count(word) for word in ("alpha", "beta")]}
            for n, text in enumerate(texts)
        ]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        self.send(
            200, json.dumps({"object": "list", "model": body["model"], "data": data[::-1], "usage": usage})
        )

    def send(self, status, text, kind="application/json"):
        self.send_response(status)
        if kind:
            self.send_header("content-type", kind)
        self.send_header("retry-after-ms", "1")
        if missing := self.server.provider.missing_bytes:
            self.send_header("content-length", str(len(text.encode()) + missing))
        self.end_headers()
        self.wfile.write(text.encode())


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.provider = provider = Provider()
        provider.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield provider
        server.shutdown()
