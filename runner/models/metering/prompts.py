"""Assigns each piece of a prompt to one component, so that the components' tokens sum to the total."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from runner.contract import Message, ToolCall, ToolSchema
from runner.models.metering.ledger import PROMPT_COMPONENTS

TokenCounter = Callable[[str], int]

_COMPONENT_BY_ROLE = {"system": "system", "user": "user", "assistant": "history", "tool": "tool_results"}


@dataclass(frozen=True, eq=False)
class PromptEntry:
    """A message and its text by component. Its tokens are counted once, however often it is sent."""

    message: Message
    parts: Sequence[tuple[str, str]]
    _counts: dict[str, int] = field(default_factory=dict, init=False)

    def tokens(self, count: TokenCounter) -> Mapping[str, int]:
        if not self._counts:
            call_parts = [("tool_calls", call_text(call)) for call in self.message.calls]
            for component, text in (*self.parts, *call_parts):
                self._counts[component] = self._counts.get(component, 0) + count(text)
        return self._counts

    def as_history(self) -> "PromptEntry":
        """Returns the entry as later turns see it, with `user` text counted as `history`.

        `tokens()` must have been called first.
        """
        if "user" not in self._counts:
            return self
        parts = [("history" if component == "user" else component, text) for component, text in self.parts]
        relabelled = PromptEntry(self.message, parts)
        relabelled._counts.update(self._counts)
        relabelled._counts["history"] = relabelled._counts.pop("user") + self._counts.get("history", 0)
        return relabelled

    def after(self, notes: str, notes_tokens: int, count: TokenCounter) -> "PromptEntry":
        """Returns the entry with the notes prepended, counted as `context`."""
        if not notes:
            return self
        separator = "\n" if notes.endswith("\n") else "\n\n"
        combined = PromptEntry(
            replace(self.message, text=notes + separator + self.message.text),
            [("context", notes + separator), *self.parts],
        )
        combined._counts.update(self.tokens(count))
        combined._counts["context"] = combined._counts.get("context", 0) + notes_tokens + count(separator)
        return combined


def entry(message: Message) -> PromptEntry:
    return PromptEntry(message, [(_COMPONENT_BY_ROLE[message.role], message.text)])


def compose_entry(role: str, /, **texts: str) -> PromptEntry:
    """Builds one message from several components, as paragraphs in the order given."""
    parts = [(component, text) for component, text in texts.items() if text]
    # Every part but the last ends with a blank line.
    parts[:-1] = [(component, text.removesuffix("\n") + "\n\n") for component, text in parts[:-1]]
    return PromptEntry(Message(role, "".join(text for _, text in parts)), parts)  # type: ignore[arg-type]


def call_text(call: ToolCall) -> str:
    return f"{call.name} {call.arguments}"


def schema_text(tool: ToolSchema) -> str:
    schema = {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
    return json.dumps(schema, ensure_ascii=False, separators=(",", ":"))


def count_components(
    entries: Iterable[PromptEntry], schema_tokens: int, count: TokenCounter
) -> dict[str, int]:
    totals = dict.fromkeys(PROMPT_COMPONENTS, 0) | {"schemas": schema_tokens}
    for prompt_entry in entries:
        for component, tokens in prompt_entry.tokens(count).items():
            totals[component] += tokens
    return totals


def output_tokens(message: Message, count: TokenCounter) -> int:
    return sum(entry(message).tokens(count).values())


def with_nonce(
    messages: Sequence[Message], tools: Sequence[ToolSchema], nonce: str
) -> tuple[list[Message], list[ToolSchema]]:
    """Prefixes the first message and the first tool, since providers put tools before the system prompt."""
    first_message, *other_messages = messages
    marked_messages = [replace(first_message, text=nonce + first_message.text), *other_messages]
    marked_tools = list(tools)
    if tools:
        marked_tools[0] = replace(tools[0], description=nonce + tools[0].description)
    return marked_messages, marked_tools


def text_with_calls(message: Message) -> str:
    """The message's text followed by its tool calls, one to a line."""
    return "\n".join(filter(None, [message.text, *map(call_text, message.calls)]))
