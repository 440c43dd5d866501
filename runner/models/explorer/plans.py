"""Tells what kind of question it is, and answers in the format asked for."""

import re
from collections.abc import Sequence

from runner.contract import ToolSchema
from runner.models.explorer.moves import Moves, Plan
from runner.models.explorer.names import find_name
from runner.models.explorer.relations import find_related
from runner.models.explorer.words import find_by_words

QUESTION = re.compile(r"(?:\A|\n\n)(?:Question|Issue): ")
_RELATED = re.compile(r"[^`\n]*\b(callers|callees|impact)\b[^`\n]*`(.+)::(.+)`[^\n]*")
_NAME = re.compile(r"Where is `(.+)` defined\?")


def explore(prompt: str, tools: Sequence[ToolSchema]) -> Plan[str]:
    *context, question = QUESTION.split(prompt.strip("\n"))
    moves = Moves(tools)
    moves.notes.take("\n\n".join(context) + "\n")
    if related := _RELATED.fullmatch(question):
        places = yield from find_related(moves, *related.groups())
    elif name := _NAME.fullmatch(question):
        places = yield from find_name(moves, name[1])
    else:
        places = yield from find_by_words(moves, question)
    return "ANSWER:\n" + ("\n".join(dict.fromkeys(map(str, places))) or "none")
