"""The lines that a fix changes, found by their text in the corpus that came before it."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from runner.errors import InputError, one_line

# With less text than this, a match could be anywhere.
_TELLING_CHARACTERS = 10


@dataclass(frozen=True)
class FileFix:
    """The changes to one file that was there before the fix."""

    path: str
    hunks: Sequence[Hunk]


def read_patch(text: str) -> list[FileFix]:
    # Editors strip the space from a blank line of context, and the last line's end.
    try:
        files = PatchSet([f"{line}\n" for line in text.removesuffix("\n").split("\n")])
    except UnidiffParseError as error:
        raise InputError(f"the patch is no unified diff ({one_line(error)})") from error
    if not files and text.strip():
        raise InputError("the patch is no unified diff (it names no file)")
    return [FileFix(_path(file), list(file)) for file in files if _was_changed(file)]


def _was_changed(file: PatchedFile) -> bool:
    """Not a new file, a copy's source, or a change of mode alone."""
    header = "".join(file.patch_info or ())
    is_only_a_mode = "\nold mode " in header and not (
        file or file.is_binary_file or "\nrename from " in header
    )
    return file.source_file != "/dev/null" and "\ncopy from " not in header and not is_only_a_mode


def _path(file: PatchedFile) -> str:
    source, target = map(_unquoted, (file.source_file, file.target_file))
    # With --no-prefix both sides are the same, and `a/` is a real folder.
    return source if source == target else re.sub(r"^[aiwco]/", "", source)


def _unquoted(written: str) -> str:
    if not written.startswith('"'):
        return written
    # Git writes unusual bytes as octal escapes.
    return codecs.decode(written[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")


def changed_lines(hunk: Hunk, lines: Sequence[str]) -> set[int] | None:
    """The lines that it removes, or the nearest with text around an insertion. None if it does not fit."""
    old = [line.value.strip() for line in hunk.source_lines()]
    changed = _changed_offsets(hunk)
    if not changed:
        # An insertion without context has only its line number to go by.
        return {line for line in (hunk.source_start, hunk.source_start + 1) if 1 <= line <= len(lines)}
    # Context is given up from the outside in, as `patch` does.
    for fuzz in range(max(min(changed), len(old) - 1 - max(changed)) + 1):
        first, last = min(fuzz, min(changed)), max(len(old) - 1 - fuzz, max(changed))
        wanted = old[first : last + 1]
        if fuzz and len("".join(wanted)) < _TELLING_CHARACTERS:
            break
        places = _places(wanted, lines)
        if places and (len(places) == 1 or not fuzz):
            at = min(places, key=lambda place: abs(place + 1 - first - hunk.source_start))
            return {at + 1 + offset - first for offset in changed}
    return None


def is_applied(hunk: Hunk, lines: Sequence[str]) -> bool:
    """Whether the text already reads as it does after the hunk."""
    old, new = ([line.value.strip() for line in side] for side in (hunk.source_lines(), hunk.target_lines()))
    # Where one side holds the other, as when lines are added at a file's end, only the longer one tells.
    return old != new and bool(_places(new, lines)) and (len(new) > len(old) or not _places(old, lines))


def _changed_offsets(hunk: Hunk) -> set[int]:
    """Among the hunk's old lines."""
    offsets: set[int] = set()
    lines, at = [line for line in hunk if line.is_context or line.is_added or line.is_removed], 0
    written = [offset for offset, line in enumerate(hunk.source_lines()) if line.value.strip()]
    for is_context, run in groupby(lines, lambda line: line.is_context):
        old = range(at, at + sum(not line.is_added for line in run))
        if not is_context and any(offset in old for offset in written):
            offsets.update(old)
        elif not is_context:
            offsets.update([o for o in written if o < at][-1:] + [o for o in written if o >= at][:1])
        at = old.stop
    return offsets


def _places(wanted: Sequence[str], lines: Sequence[str]) -> list[int]:
    stripped = [line.strip() for line in lines]
    starts = (at for at, line in enumerate(stripped) if wanted and line == wanted[0])
    return [at for at in starts if stripped[at : at + len(wanted)] == wanted]
