"""A deterministic, competent stand-in for a model. It uses only its prompt and its tool results."""

import json
from collections.abc import Sequence

from runner.contract import Completion, Message, ToolCall, ToolSchema
from runner.models.explorer.chooser import REQUEST, choose_tool
from runner.models.explorer.extractor import ASKS_FOR_TRIPLES, extract_triples
from runner.models.explorer.plans import QUESTION, explore


class Simulated:
    name = provider = "simulated"
    is_simulated = True

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        """Keeps no state: each call reruns the plan from its start, on the tool results in the prompt."""
        if not tools and messages[0].role == "system" and ASKS_FOR_TRIPLES.search(messages[0].text):
            return Completion(Message("assistant", extract_triples(messages[-1].text)))
        turn_start = max(number for number, message in enumerate(messages) if message.role == "user")
        user_text = messages[turn_start].text
        if REQUEST.search(user_text) and not QUESTION.search(user_text):
            plan = choose_tool(messages[: turn_start + 1], tools)
        else:
            plan = explore(user_text, tools)
        results = [message.text for message in messages[turn_start:] if message.role == "tool"]
        consumed = 0
        try:
            calls = next(plan)
            while consumed + len(calls) <= len(results):
                step_results = results[consumed : consumed + len(calls)]
                consumed += len(calls)
                calls = plan.send(step_results)
        except StopIteration as finished:
            return Completion(Message("assistant", finished.value))
        tool_calls = [
            ToolCall(f"call_{turn_start}_{number}", name, json.dumps(arguments, ensure_ascii=False))
            for number, (name, arguments) in enumerate(calls, consumed)
        ]
        return Completion(Message("assistant", calls=tool_calls))
