"""Answers a request to extract triples from a turn, by copying each simple statement verbatim."""

import json
import re

ASKS_FOR_TRIPLES = re.compile(r'"summary".*"triples"')
_MESSAGE = re.compile(r"^\[(\d+)\] \w+: (.*)", re.MULTILINE)
_STATEMENT = re.compile(r"(.{3,60}?) (is|are|to|=) (.{1,60}?)\.?")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) ")
_SUMMARY_CHARACTERS = 200


def extract_triples(turn: str) -> str:
    """Returns JSON with the turn's triples, and its first sentence as the summary."""
    sentences = []
    for message_number, text in _MESSAGE.findall(turn):
        for sentence in _SENTENCE_BREAK.split(text):
            sentences.append((int(message_number), sentence))
    triples = []
    for source, sentence in sentences:
        if match := _STATEMENT.fullmatch(sentence):
            triples.append({"subject": match[1], "predicate": match[2], "object": match[3], "source": source})
    summary = sentences[0][1][:_SUMMARY_CHARACTERS] if sentences else ""
    return json.dumps({"summary": summary, "triples": triples}, ensure_ascii=False)
