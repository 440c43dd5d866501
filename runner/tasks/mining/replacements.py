"""Writes the difference between two versions of a file as edits whose old text occurs exactly once."""

from difflib import SequenceMatcher

from runner.tasks.swe_file import Replacement

# The start and end of some old lines, and of the new lines that take their place.
_Span = tuple[int, int, int, int]


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, it does not break at a form feed."""
    *lines, last = text.split("\n")
    return [f"{line}\n" for line in lines] + ([last] if last else [])


def differing_spans(old: list[str], new: list[str]) -> list[_Span]:
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [(i, j, k, m) for tag, i, j, k, m in opcodes if tag != "equal"]


def replacements_between(path: str, old_text: str, new_text: str) -> list[Replacement]:
    whole_file = [Replacement(path, old_text, new_text)]
    if not old_text:
        return whole_file
    old, new = split_lines(old_text), split_lines(new_text)
    spans = differing_spans(old, new)
    index = 0
    while index < len(spans):
        start, end, new_start, new_end = spans[index]
        if start < end and _occurs_once("".join(old[start:end]), old_text):
            index += 1
        elif start > (spans[index - 1][1] if index else 0):
            spans[index] = (start - 1, end, new_start - 1, new_end)
        elif end < (spans[index + 1][0] if index + 1 < len(spans) else len(old)):
            spans[index] = (start, end + 1, new_start, new_end + 1)
        else:
            # No unchanged line is left on either side, so it joins a neighbour.
            index = max(0, index - 1)
            first, second = spans[index : index + 2]
            spans[index : index + 2] = [(first[0], second[1], first[2], second[3])]
    edits = [Replacement(path, "".join(old[i:j]), "".join(new[k:m])) for i, j, k, m in spans]
    # One edit may write a second copy of what a later one looks for.
    text = old_text
    for edit in edits:
        if not _occurs_once(edit.old, text):
            return whole_file
        text = text.replace(edit.old, edit.new)
    return edits if text == new_text else whole_file


def _occurs_once(part: str, text: str) -> bool:
    return 0 <= text.find(part) == text.rfind(part)
