"""Finds code from a description: ranks files by its keywords, then reads where the matches cluster."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from runner.contract import Document
from runner.models.explorer.actions import ExplorerActions, Plan
from runner.models.explorer.notes import CodeLocation

_MAX_TERMS = 6
_MAX_FILES_LISTED = 15
_MAX_FILES_READ = 3
_MAX_RESULTS = 10
# How many lines one read covers, and how many of them come before the match.
_WINDOW_LINES = 40
_LINES_BEFORE_MATCH = 5
_MAX_QUERY_CHARACTERS = 300
_FILE_COUNT = re.compile(r"^(.+): (\d+)$", re.MULTILINE)
_MORE_FILES = re.compile(r"^\[(\d+) more files\]$", re.MULTILINE)
_IDENTIFIER = re.compile(r"\w_\w|[a-z][A-Z]")


def find_by_words(actions: ExplorerActions, question: str) -> Plan[list[CodeLocation]]:
    """Keeps the order of the context or the search results, since a simulation cannot judge relevance."""
    notes = actions.notes
    description = question.partition("\n\n")[2] or question
    locations = list(notes.locations)
    if not locations:
        query = " ".join(description.split())[:_MAX_QUERY_CHARACTERS]
        locations = yield from actions.search(query)
    if not locations:
        return (yield from _grep_and_read(actions, _search_terms(description)))
    to_read = [
        location
        for location in locations[:_MAX_FILES_READ]
        if not notes.has_seen(location) or location.first == location.last
    ]
    passages = yield from actions.read(to_read, _WINDOW_LINES)
    by_start = {(passage.path, passage.first): passage for passage in passages}
    return [by_start.get((location.path, location.first), location) for location in locations[:_MAX_RESULTS]]


def _search_terms(text: str) -> list[str]:
    """Picks the words to grep for, preferring identifiers, title words, repeated words, then long words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    title = text.strip().partition("\n")[0]
    words = re.findall(r"[^\W\d]\w{2,60}", text)
    counts = Counter(word for word in words if word.lower() not in ENGLISH_STOP_WORDS)

    def priority(word: str) -> int:
        points = 0
        if _IDENTIFIER.search(word):
            points += 2
        if word in title:
            points += 2
        if counts[word] > 1:
            points += 1
        return points

    return sorted(counts, key=lambda word: (-priority(word), -len(word)))[:_MAX_TERMS]


def _term_pattern(term: str) -> str:
    """Matches an identifier exactly, and any other word by its stem in any case."""
    if _IDENTIFIER.search(term):
        return term
    stem = re.sub(r"(?<=\w{4})(ing|ed|e?s)$", "", term)
    return f"(?i:{stem})"


def _grep_and_read(actions: ExplorerActions, terms: Sequence[str]) -> Plan[list[CodeLocation]]:
    patterns = list(map(_term_pattern, terms))
    file_greps = [{"pattern": pattern, "files": True, "limit": _MAX_FILES_LISTED} for pattern in patterns]
    listings = yield from actions.call_raw("grep", *file_greps)
    file_scores, pattern_weights = _score_files(patterns, listings)
    best_paths = sorted(file_scores, key=lambda path: -round(file_scores[path], 9))[:_MAX_FILES_READ]
    line_greps = [{"pattern": "|".join(patterns), "path": path, "limit": 30} for path in best_paths]
    matches = yield from actions.call("grep", *line_greps)

    def window_score(start: CodeLocation) -> float:
        lines = actions.notes.lines[start.path]
        numbers = range(start.first, start.first + _WINDOW_LINES - _LINES_BEFORE_MATCH)
        text = " ".join(lines.get(number, "") for number in numbers)
        return sum(weight for pattern, weight in pattern_weights.items() if re.search(pattern, text))

    windows = []
    for path in best_paths:
        file_matches = [match for match in matches if match.path == path]
        if file_matches:
            best_match = max(file_matches, key=window_score)
            windows.append(CodeLocation(path, max(1, best_match.first - _LINES_BEFORE_MATCH), 0))
    return (yield from actions.read(windows, _WINDOW_LINES))


def _score_files(
    patterns: Sequence[str], listings: Sequence[str]
) -> tuple[dict[str, float], dict[str, float]]:
    """Returns each file's score and each pattern's weight. A pattern in fewer files weighs more."""
    file_scores: dict[str, float] = {}
    pattern_weights = {}
    for pattern, listing in zip(patterns, listings, strict=False):
        counts = _FILE_COUNT.findall(listing)
        unlisted_files = sum(map(int, _MORE_FILES.findall(listing)))
        weight = 1 / math.log(2 + len(counts) + unlisted_files)
        pattern_weights[pattern] = weight
        for path, count in counts:
            path_bonus = 1 if re.search(pattern, path) else 0
            gain = weight * (1 + math.log(int(count)) / 2 + path_bonus)
            if Document(path, "").is_test:
                gain *= 0.5
            file_scores[path] = file_scores.get(path, 0) + gain
    return file_scores, pattern_weights
