"""The agent's `list`, `read` and `grep` tools.

Passages are laid out as `render=snippets` lays them out, so they cost the same number of tokens.
"""

import time
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

import regex

from runner.contract import Document, Hit
from runner.execution.agent.tools import Observation, ToolError
from runner.execution.agent.workspace import Workspace, workspace_path

_GREP_TIMEOUT_SECONDS = 20
_MAX_MATCHES = 1000
# Without this limit, one matching line of a minified file would use up the whole budget.
_MAX_LINE_CHARACTERS = 500


def list_folder(workspace: Workspace, path: str = ".") -> Observation:
    folder = workspace_path(path)
    prefix = "" if folder in (".", "/") else f"{folder}/"
    names = []
    for document in workspace.corpus:
        if document.id.startswith(prefix):
            name, slash, _ = document.id.removeprefix(prefix).partition("/")
            names.append(name + slash)
    if not names:
        raise ToolError(f"no such folder: {path[:200]}")
    return Observation("".join(f"{name}\n" for name in dict.fromkeys(names)))


def read(workspace: Workspace, path: str, first: int = 1, last: int | None = None) -> Observation:
    document = workspace.document(path)
    line_count = len(document.lines)
    first = max(1, first)
    last = line_count if last is None else min(last, line_count)
    if first > last:
        raise ToolError(f"no such lines: {document.id} has {line_count}")
    return Observation(_format_passage(document, first, last), [Hit(document.id, first, last)])


def grep(
    workspace: Workspace, pattern: str, path: str = ".", after: int = 0, files: bool = False, limit: int = 50
) -> Observation:
    limit = min(max(1, limit), _MAX_MATCHES)
    matches = _matching_lines(_documents_under(workspace, path), pattern)
    if files:
        return Observation(_format_file_counts(matches, limit) or "no matches")
    # One extra match shows whether there are more.
    first_matches = list(islice(matches, limit + 1))
    hits: list[Hit] = []
    for document, line in first_matches[:limit]:
        first = line
        last = min(line + max(0, after), len(document.lines))
        # Merge passages that overlap.
        if after > 0 and hits and hits[-1].document == document.id and line <= (hits[-1].end or 0):
            first = hits.pop().start or 1
        hits.append(Hit(document.id, first, last))
    text = "".join(_format_hit(workspace.corpus[hit.document], hit, as_passage=after > 0) for hit in hits)
    if len(first_matches) > limit:
        text += "[more matches]\n"
    return Observation(text or "no matches", hits)


def _documents_under(workspace: Workspace, path: str) -> list[Document]:
    """Resolves a file, folder or glob. Tests come last, so a limit keeps what an agent usually wants."""
    name = workspace.find(path) or workspace_path(path)
    is_glob = any(character in name for character in "*?[")
    globs = (name, name.replace("**/", ""), f"*/{name}") if is_glob else ()
    documents = [
        document
        for document in workspace.corpus
        if name in (".", "/", document.id)
        or document.id.startswith(f"{name}/")
        or any(fnmatchcase(document.id, glob) for glob in globs)
    ]
    if not documents:
        raise ToolError(f"no file is at {path[:200]}")
    return sorted(documents, key=lambda document: document.is_test)


def _matching_lines(documents: list[Document], pattern: str) -> Iterator[tuple[Document, int]]:
    """Yields the document and the line number of each line that matches."""
    deadline = time.monotonic() + _GREP_TIMEOUT_SECONDS
    try:
        # The regex library unrolls a counted repeat, so a huge count would exhaust memory.
        if regex.search(r"\{\d{4,}", pattern):
            raise ToolError("bad pattern: a repeat of 1,000 or more")
        search = regex.compile(pattern, regex.MULTILINE).search
        for document in documents:
            text = document.text
            offset = 0
            line = 1
            while offset < len(text):
                match = search(text, offset, timeout=max(0, deadline - time.monotonic()))
                if match is None:
                    break
                line += text.count("\n", offset, match.start())
                # A match in the whole text may span lines, so check its first line alone.
                if line <= len(document.lines) and search(
                    document.lines[line - 1], timeout=_GREP_TIMEOUT_SECONDS
                ):
                    yield document, line
                line_end = text.find("\n", match.start())
                if line_end == -1:
                    break
                offset = line_end + 1
                line += 1
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise ToolError(f"bad pattern: {error}") from error
    except TimeoutError as error:
        raise ToolError(f"the pattern took over {_GREP_TIMEOUT_SECONDS} s") from error


def _format_file_counts(matches: Iterator[tuple[Document, int]], limit: int) -> str:
    counts = Counter(document.id for document, _ in matches)
    text = "".join(f"{name}: {count}\n" for name, count in counts.most_common(limit))
    if len(counts) > limit:
        text += f"[{len(counts) - limit} more files]\n"
    return text


def _format_hit(document: Document, hit: Hit, as_passage: bool) -> str:
    assert hit.start and hit.end
    if as_passage:
        return _format_passage(document, hit.start, hit.end)
    return f"{document.id}:{hit.start}:{document.lines[hit.start - 1][:_MAX_LINE_CHARACTERS]}\n"


def _format_passage(document: Document, first: int, last: int) -> str:
    return "\n".join([f"{document.id}:{first}-{last}", *document.lines[first - 1 : last], ""])
