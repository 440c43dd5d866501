"""Stands in for Claude Code where it is not installed. It takes the same flags and files, and has a shell."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

if "--version" in sys.argv:
    print(Path(sys.argv[0]).with_name("version").read_text())
    sys.exit()


def flag(name):
    return sys.argv[sys.argv.index(name) + 1]


def search(server, arguments):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": arguments}},
    ]
    command = [server["command"], *server["args"]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | server["env"], text=True, **pipes) as process:
        for request in requests:
            print(json.dumps({"jsonrpc": "2.0", **request}), file=process.stdin, flush=True)
            reply = "id" in request and json.loads(process.stdout.readline())
    return reply["result"]["content"][0]["text"]


def call(block):
    if block["name"] == "Bash":
        return subprocess.getoutput(block["input"]["command"]) + "\n<system-reminder>Go on.</system-reminder>"
    return search(servers[block["name"].split("__")[1]], block["input"]) if "__" in block["name"] else ""


servers = json.loads(Path(flag("--mcp-config")).read_text())["mcpServers"]
memory = Path.home() / ".claude/CLAUDE.md"
log = Path.home() / ".claude/projects/repo/session.jsonl"
log.parent.mkdir(parents=True, exist_ok=True)
body = {
    "model": flag("--model"),
    "max_tokens": 100,
    "system": memory.read_text() if memory.exists() else "Be brief.",
    "tools": [
        {"name": name, "description": "."} for name in ("Bash", *(f"mcp__{s}__search" for s in servers))
    ],
    "messages": [{"role": "user", "content": sys.stdin.read()}],
}
while True:
    url = f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages"
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
    )
    reply = json.load(urllib.request.urlopen(request))
    with log.open("a") as file:
        for message in (body["messages"][-1], reply):
            print(json.dumps({"type": message["role"], "sessionId": "s", "message": message}), file=file)
    results = [
        {"type": "tool_result", "tool_use_id": block["id"], "content": call(block)}
        for block in reply["content"]
        if block["type"] == "tool_use"
    ]
    if not results:
        break
    body["messages"] += [
        {"role": "assistant", "content": reply["content"]},
        {"role": "user", "content": results},
    ]
print(reply["content"][0]["text"])
