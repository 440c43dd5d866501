"""What the budgeted pipeline does to an event as it arrives: hide secrets, and store large results."""

import re
from collections.abc import Sequence
from dataclasses import replace

from runner.contract import Event, Message

from .cutting import ends_of

_TROUBLE = re.compile(r"error|fail|exception|traceback|warning|denied|not found", re.IGNORECASE)
_HANDLE = re.compile(r"\bstored-\d+\b")
_FIRST_LINES, _TROUBLE_LINES, _LINE = 4, 3, 120
WITHHELD = "[withheld]"


class Firewall:
    def __init__(self, above: int | None, labels: Sequence[str], patterns: Sequence[str]) -> None:
        self._above, self._labels = above, {str(label).lower() for label in labels}
        try:
            self._secrets = [re.compile(pattern) for pattern in patterns]
        except (re.error, TypeError) as error:
            raise ValueError(f"redact must list regular expressions: {error}") from error
        self.stored: dict[str, str] = {}
        self.raw_bytes = self.summary_bytes = self.redacted = 0
        # Calls that name a handle. Storing their results again would keep them from the agent for ever.
        self._reading: set[str] = set()

    def is_sensitive(self, event: Event) -> bool:
        return event.sensitivity.lower() in self._labels

    def passed(self, event: Event) -> Message:
        message = event.message
        self._reading |= {call.id for call in message.calls if _HANDLE.search(call.arguments)}
        if self.is_sensitive(event):
            return replace(message, text=WITHHELD, calls=[replace(c, arguments="{}") for c in message.calls])
        calls = [replace(call, arguments=self._hidden(call.arguments)) for call in message.calls]
        text = self._hidden(message.text)
        is_large = self._above is not None and event.tokens > self._above
        if message.role == "tool" and is_large and message.call_id not in self._reading:
            text = self._summary(text)
        return replace(message, text=text, calls=calls or message.calls)

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text, times = secret.subn(WITHHELD, text)
            self.redacted += times
        return text

    def _summary(self, text: str) -> str:
        handle, lines = f"stored-{len(self.stored) + 1}", [line for line in text.split("\n") if line.strip()]
        trouble = [line for line in lines[_FIRST_LINES:-1] if _TROUBLE.search(line)][:_TROUBLE_LINES]
        shown = [*lines[:_FIRST_LINES], *trouble, *lines[_FIRST_LINES:][-1:]]
        head = f"[{len(lines):,} lines; read them back by the handle {handle}]"
        summary = "\n".join(
            [
                head,
                *(
                    ends_of(line.strip(), _LINE * _FIRST_LINES // min(len(shown), _FIRST_LINES))
                    for line in shown
                ),
            ]
        )
        if len(summary) >= len(text):
            return text
        self.stored[handle] = text
        self.raw_bytes += len(text.encode())
        self.summary_bytes += len(summary.encode())
        return summary
