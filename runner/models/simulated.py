"""A fixed, competent explorer in place of a model. It knows only what the prompt and its tools tell it."""

import json
from collections.abc import Sequence

from runner.contract import Completion, Message, ToolCall, ToolSchema
from runner.models.explorer.chooser import REQUEST, choose
from runner.models.explorer.extractor import ASKS_FOR_TRIPLES, triples
from runner.models.explorer.plans import QUESTION, explore


class Simulated:
    name = provider = "simulated"
    is_simulated = True

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        """It keeps no state: the plan is run from its start, and fed the results that the prompt holds."""
        if not tools and messages[0].role == "system" and ASKS_FOR_TRIPLES.search(messages[0].text):
            return Completion(Message("assistant", triples(messages[-1].text)))
        start = max(number for number, message in enumerate(messages) if message.role == "user")
        results = [message.text for message in messages[start:] if message.role == "tool"]
        is_request = REQUEST.search(messages[start].text) and not QUESTION.search(messages[start].text)
        plan = choose(messages[: start + 1], tools) if is_request else explore(messages[start].text, tools)
        used = 0
        try:
            calls = next(plan)
            while used + len(calls) <= len(results):
                used += len(calls)
                calls = plan.send(results[used - len(calls) : used])
        except StopIteration as end:
            return Completion(Message("assistant", end.value))
        made = [
            ToolCall(f"call_{start}_{used + number}", name, json.dumps(arguments, ensure_ascii=False))
            for number, (name, arguments) in enumerate(calls)
        ]
        return Completion(Message("assistant", calls=made))
