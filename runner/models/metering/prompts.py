"""A prompt whose every piece of text belongs to one component, so that the components sum to the whole."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from runner.contract import Message, ToolCall, ToolSchema
from runner.models.metering.ledger import PROMPT

Count = Callable[[str], int]

_BY_ROLE = {"system": "system", "user": "user", "assistant": "history", "tool": "tool_results"}


@dataclass(frozen=True, eq=False)
class PromptEntry:
    """A message, and its text by component. Its tokens are counted once, however often it is sent."""

    message: Message
    parts: Sequence[tuple[str, str]]
    _counts: dict[str, int] = field(default_factory=dict, init=False)

    def tokens(self, count: Count) -> Mapping[str, int]:
        if not self._counts:
            for component, text in (*self.parts, *(("tool_calls", call_text(c)) for c in self.message.calls)):
                self._counts[component] = self._counts.get(component, 0) + count(text)
        return self._counts

    def as_history(self) -> "PromptEntry":
        """The same message in a later turn. It must have been counted."""
        if "user" not in self._counts:
            return self
        later = PromptEntry(
            self.message, [("history" if part == "user" else part, text) for part, text in self.parts]
        )
        later._counts.update(self._counts)
        later._counts["history"] = later._counts.pop("user") + self._counts.get("history", 0)
        return later

    def after(self, notes: str, tokens: int, count: Count) -> "PromptEntry":
        """With notes of that many tokens at its start."""
        if not notes:
            return self
        gap = "\n" if notes.endswith("\n") else "\n\n"
        whole = PromptEntry(
            replace(self.message, text=notes + gap + self.message.text),
            [("context", notes + gap), *self.parts],
        )
        whole._counts.update(self.tokens(count))
        whole._counts["context"] = whole._counts.get("context", 0) + tokens + count(gap)
        return whole


def entry(message: Message) -> PromptEntry:
    return PromptEntry(message, [(_BY_ROLE[message.role], message.text)])


def composed(role: str, /, **texts: str) -> PromptEntry:
    """One message out of several components, in the order given, each a paragraph."""
    parts = [(component, text) for component, text in texts.items() if text]
    parts[:-1] = [(component, text.removesuffix("\n") + "\n\n") for component, text in parts[:-1]]
    return PromptEntry(Message(role, "".join(text for _, text in parts)), parts)  # type: ignore[arg-type]


def call_text(call: ToolCall) -> str:
    return f"{call.name} {call.arguments}"


def schema_text(tool: ToolSchema) -> str:
    shown = {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
    return json.dumps(shown, ensure_ascii=False, separators=(",", ":"))


def estimate(entries: Iterable[PromptEntry], schema_tokens: int, count: Count) -> dict[str, int]:
    totals = dict.fromkeys(PROMPT, 0) | {"schemas": schema_tokens}
    for found in entries:
        for component, tokens in found.tokens(count).items():
            totals[component] += tokens
    return totals


def output_tokens(message: Message, count: Count) -> int:
    return sum(entry(message).tokens(count).values())


def with_nonce(
    messages: Sequence[Message], tools: Sequence[ToolSchema], nonce: str
) -> tuple[list[Message], list[ToolSchema]]:
    """Providers put the tools before the system prompt, so both must start with it."""
    first, *rest = messages
    marked = [replace(first, text=nonce + first.text), *rest]
    return marked, [*(replace(tool, description=nonce + tool.description) for tool in tools[:1]), *tools[1:]]


def whole_text(message: Message) -> str:
    return "\n".join(filter(None, [message.text, *map(call_text, message.calls)]))
