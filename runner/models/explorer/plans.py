"""Picks a strategy for the kind of question, and formats the answer as the prompt requires."""

import re
from collections.abc import Sequence

from runner.contract import ToolSchema
from runner.models.explorer.actions import ExplorerActions, Plan
from runner.models.explorer.names import find_name
from runner.models.explorer.relations import find_related
from runner.models.explorer.words import find_by_words

QUESTION = re.compile(r"(?:\A|\n\n)(?:Question|Issue): ")
_RELATION_QUESTION = re.compile(r"[^`\n]*\b(callers|callees|impact)\b[^`\n]*`(.+)::(.+)`[^\n]*")
_DEFINITION_QUESTION = re.compile(r"Where is `(.+)` defined\?")


def explore(prompt: str, tools: Sequence[ToolSchema]) -> Plan[str]:
    *context, question = QUESTION.split(prompt.strip("\n"))
    actions = ExplorerActions(tools)
    actions.notes.add_text("\n\n".join(context) + "\n")
    if related := _RELATION_QUESTION.fullmatch(question):
        locations = yield from find_related(actions, *related.groups())
    elif name := _DEFINITION_QUESTION.fullmatch(question):
        locations = yield from find_name(actions, name[1])
    else:
        locations = yield from find_by_words(actions, question)
    citations = dict.fromkeys(map(str, locations))
    return "ANSWER:\n" + ("\n".join(citations) or "none")
