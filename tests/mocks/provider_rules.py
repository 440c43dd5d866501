"""The rules that real providers enforce. The model's name decides which of them apply."""

import hashlib
import json
import re

MARKS = ("cache_control", "prompt_cache_breakpoint")
LOOKBACK_BLOCKS = 20


def has_breakpoints(body):
    return body["model"].startswith("claude") or ("input" in body and body["model"].startswith("gpt-5.6"))


def blocks_of(body):
    """Yields the prompt's blocks in order, each as its role, its fields, and whether it is a breakpoint."""
    messages = [{"role": "tools", "content": body.get("tools", [])}]
    messages += [{"role": "system", "content": body.get("system", [])}]
    for message in messages + body.get("messages", body.get("input", [])):
        content = message.get("content", message.get("output", [message]))
        # Codex sends its reasoning back with a content of null.
        content = [message] if content is None else content
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            fields = {name: value for name, value in block.items() if name not in MARKS}
            yield message.get("role"), fields, len(fields) < len(block)


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class BreakpointCache:
    """Writes only at a breakpoint, and reads only what was written at one or shortly before it."""

    def __init__(self):
        self.written = set()

    def use(self, body, width):
        """Returns the tokens that are read, written and neither."""
        keys, ends, marked = [""], [0], []
        for role, block, is_marked in blocks_of(body):
            keys.append(digest([keys[-1], role, block]))
            ends.append(ends[-1] + len(json.dumps(block)) // width)
            if is_marked:
                marked.append(len(keys) - 1)
        if "input" in body and body.get("prompt_cache_options", {}).get("mode") != "explicit":
            marked.append(len(keys) - 1)
        reachable = [n for mark in marked for n in range(max(0, mark - LOOKBACK_BLOCKS + 1), mark + 1)]
        read = max((ends[n] for n in reachable if keys[n] in self.written), default=0)
        self.written |= {keys[mark] for mark in marked}
        cached = ends[marked[-1]] if marked else 0
        return read, cached - read, ends[-1] - cached


def thinking_signature(earlier_blocks):
    """Binds a block to everything before it but thinking, and to the thinking block before it."""
    thinking = [block["signature"] for _, block, _ in earlier_blocks if block.get("type") == "thinking"]
    others = [(role, block) for role, block, _ in earlier_blocks if block.get("type") != "thinking"]
    return digest([others, thinking[-1:]])


def sign(body, reply, thinks):
    if thinks and "content" in reply:
        signature = thinking_signature(list(blocks_of(body)))
        reply["content"].insert(0, {"type": "thinking", "thinking": "", "signature": signature})
    if body["model"].startswith("gemini"):
        for call in reply["choices"][0]["message"].get("tool_calls", [])[:1]:
            call["extra_content"] = {"google": {"thought_signature": f"signed {call['function']['name']}"}}


def broken_rule(path, body):
    """Returns the message of the 400 that the request earns, if any."""
    check = {"/v1/messages": anthropic, "/v1/chat/completions": chat, "/v1/responses": responses}.get(path)
    return next(check(body), None) if check and isinstance(body, dict) else None


def anthropic(body):
    blocks = list(blocks_of(body))
    if sum(is_marked for _, _, is_marked in blocks) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    for position, (_, block, is_marked) in enumerate(blocks):
        if block.get("type") != "thinking":
            continue
        if is_marked or block.keys() != {"type", "thinking", "signature"}:
            yield "thinking: Extra inputs are not permitted"
        if body["model"] == "claude-fable-5-1" and block["signature"] != thinking_signature(
            blocks[:position]
        ):
            yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    if body.get("thinking", {}).get("type") == "enabled":
        replies = [message["content"] for message in body["messages"] if message["role"] == "assistant"]
        if replies and replies[-1][0]["type"] != "thinking":
            yield "When `thinking` is enabled, a final `assistant` message must start with a thinking block."


def chat(body):
    tools = len(body.get("tools", ()))
    if tools > 128:
        yield (
            "Invalid 'tools': array too long. Expected an array with maximum length 128,"
            f" but got an array with length {tools} instead."
        )
    if tools and body["model"].startswith("gpt-5.6") and body.get("reasoning_effort") != "none":
        yield (
            "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions."
            " To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    if body["model"].startswith("gemini"):
        for message in body["messages"]:
            for call in message.get("tool_calls", [])[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                if signature != f"signed {call['function']['name']}":
                    yield "Function call is missing a thought_signature in functionCall parts."


def responses(body):
    for name in {"messages", "max_tokens", "max_completion_tokens", "reasoning_effort"} & body.keys():
        yield f"Unsupported parameter: '{name}'."
    items = body["input"] if isinstance(body["input"], list) else []
    ids = [item.get("id", "") for item in items]
    for item, following in zip(items, [*ids[1:], ""], strict=False):
        if item.get("type") == "reasoning":
            if body.get("store") is False and "encrypted_content" not in item:
                yield "Item not found. Items are not persisted when `store` is set to false."
            if not re.match(rf"(fc|msg)_{item['id'].removeprefix('rs_')}(_|$)", following):
                yield "Item of type 'reasoning' was provided without its required following item."
        elif (call := re.fullmatch(r"fc_(\d+)_\d+", item.get("id", ""))) and f"rs_{call[1]}" not in ids:
            yield "Item of type 'function_call' was provided without its required 'reasoning' item."
