"""The simulated model's answer to a request for a turn's triples: each plain statement, as it stands."""

import json
import re

ASKS_FOR_TRIPLES = re.compile(r'"summary".*"triples"')
_MESSAGE = re.compile(r"^\[(\d+)\] \w+: (.*)", re.MULTILINE)
_STATEMENT = re.compile(r"(.{3,60}?) (is|are|to|=) (.{1,60}?)\.?")


def triples(turn: str) -> str:
    said = [(int(n), s) for n, text in _MESSAGE.findall(turn) for s in re.split(r"(?<=[.!?]) ", text)]
    stated = [
        dict(zip(("subject", "predicate", "object"), found.groups(), strict=True), source=number)
        for number, sentence in said
        if (found := _STATEMENT.fullmatch(sentence))
    ]
    return json.dumps({"summary": said[0][1][:200] if said else "", "triples": stated}, ensure_ascii=False)
