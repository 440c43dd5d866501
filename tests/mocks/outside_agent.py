"""The least of agents: a real SDK client, one tool of its own, and its files on disk."""

import json
import os
import re
import sys
from pathlib import Path

import openai

client, messages = openai.OpenAI(), [{"role": "user", "content": sys.stdin.read()}]
tool = {"type": "function", "function": {"name": "grep", "description": "Finds lines.", "parameters": {}}}
Path(os.environ["SEEN"]).write_text(json.dumps(dict(os.environ)))
while (
    said := client.chat.completions.create(model=sys.argv[1], messages=messages, tools=[tool])
    .choices[0]
    .message
).tool_calls:
    messages.append(said.model_dump())
    for call in said.tool_calls:
        given, found = json.loads(call.function.arguments), ""
        if call.function.name == "write":
            Path(given["path"]).write_text(given["text"])
        for path in sorted(Path().rglob("*.py")) if "pattern" in given else ():
            for number, line in enumerate(path.read_text().split("\n"), 1):
                found += f"{path}:{number}-{number}\n{line}\n" if re.search(given["pattern"], line) else ""
        messages.append({"role": "tool", "tool_call_id": call.id, "content": found})
print(said.content)
