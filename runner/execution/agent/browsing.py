"""The tools that look around a workspace. Passages have the layout of `render=snippets`, and so its cost."""

import time
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

import regex

from runner.contract import Document, Hit
from runner.execution.agent.tools import Observation, ToolError
from runner.execution.agent.workspace import Workspace, inside

_GREP_SECONDS = 20
_MOST_MATCHES = 1000
# A matching line of a minified file would use up the whole budget.
_SHOWN_CHARACTERS = 500


def list_folder(workspace: Workspace, path: str = ".") -> Observation:
    prefix = "" if inside(path) in (".", "/") else f"{inside(path)}/"
    below = (d.id.removeprefix(prefix).partition("/") for d in workspace.corpus if d.id.startswith(prefix))
    names = dict.fromkeys(name + slash for name, slash, _ in below)
    if not names:
        raise ToolError(f"no such folder: {path[:200]}")
    return Observation("".join(f"{name}\n" for name in names))


def read(workspace: Workspace, path: str, first: int = 1, last: int | None = None) -> Observation:
    document = workspace.document(path)
    size = len(document.lines)
    first, last = max(1, first), size if last is None else min(last, size)
    if first > last:
        raise ToolError(f"no such lines: {document.id} has {size}")
    return Observation(_passage(document, first, last), [Hit(document.id, first, last)])


def grep(
    workspace: Workspace, pattern: str, path: str = ".", after: int = 0, files: bool = False, limit: int = 50
) -> Observation:
    limit = min(max(1, limit), _MOST_MATCHES)
    matches = _matches(_under(workspace, path), pattern)
    if files:
        counts = Counter(document.id for document, _ in matches)
        shown = "".join(f"{name}: {count}\n" for name, count in counts.most_common(limit))
        return Observation(shown + _more(len(counts) - limit, "files") or "no matches")
    found = list(islice(matches, limit + 1))
    hits: list[Hit] = []
    for document, line in found[:limit]:
        last = min(line + max(0, after), len(document.lines))
        if after > 0 and hits and hits[-1].document == document.id and line <= (hits[-1].end or 0):
            line = hits.pop().start or 1
        hits.append(Hit(document.id, line, last))
    texts = (_shown(workspace.corpus[hit.document], hit, after > 0) for hit in hits)
    return Observation("".join(texts) + "[more matches]\n" * (len(found) > limit) or "no matches", hits)


def _under(workspace: Workspace, path: str) -> list[Document]:
    """Source before tests, so that a limit keeps what an agent most often wants."""
    name = workspace.find(path) or inside(path)
    globs = (name, name.replace("**/", ""), f"*/{name}") if {*"*?["} & {*name} else ()
    chosen = [
        document
        for document in workspace.corpus
        if name in (".", "/", document.id)
        or document.id.startswith(f"{name}/")
        or any(fnmatchcase(document.id, glob) for glob in globs)
    ]
    if not chosen:
        raise ToolError(f"no file is at {path[:200]}")
    return sorted(chosen, key=lambda document: document.is_test)


def _matches(documents: list[Document], pattern: str) -> Iterator[tuple[Document, int]]:
    deadline = time.monotonic() + _GREP_SECONDS
    try:
        # The library unrolls a counted repeat, so a huge count would exhaust the memory.
        if regex.search(r"\{\d{4,}", pattern):
            raise ToolError("bad pattern: a repeat of 1,000 or more")
        search = regex.compile(pattern, regex.MULTILINE).search
        for document in documents:
            text, at, line = document.text, 0, 1
            while at < len(text) and (found := search(text, at, timeout=max(0, deadline - time.monotonic()))):
                line += text.count("\n", at, found.start())
                if line <= len(document.lines) and search(document.lines[line - 1], timeout=_GREP_SECONDS):
                    yield document, line
                at, line = text.find("\n", found.start()) + 1 or len(text), line + 1
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise ToolError(f"bad pattern: {error}") from error
    except TimeoutError as error:
        raise ToolError(f"the pattern took over {_GREP_SECONDS} s") from error


def _shown(document: Document, hit: Hit, as_passage: bool) -> str:
    assert hit.start and hit.end
    if as_passage:
        return _passage(document, hit.start, hit.end)
    return f"{document.id}:{hit.start}:{document.lines[hit.start - 1][:_SHOWN_CHARACTERS]}\n"


def _passage(document: Document, first: int, last: int) -> str:
    return "\n".join([f"{document.id}:{first}-{last}", *document.lines[first - 1 : last], ""])


def _more(count: int, what: str) -> str:
    return f"[{count} more {what}]\n" if count > 0 else ""
