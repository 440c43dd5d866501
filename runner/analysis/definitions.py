"""The statements of the .sql files. Binding a view is slow, so a query gets only those that it can reach."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_START = re.compile(r"^(?=CREATE (?:VIEW|MACRO) )", re.MULTILINE)
_READS = re.compile(r"(?:FROM|JOIN|PIVOT)\s+(\w+)\b(?!\()|(\w+)\((?:'(\w+)'\))?")


@cache
def _statements(file: str) -> dict[str, str]:
    text = Path(__file__).with_name(f"{file}.sql").read_text(encoding="utf-8")
    return {re.split(r"\W", found, maxsplit=3)[2]: found for found in _START.split(text)[1:]}


def definitions(files: Iterable[str], wanted: Iterable[str] | None) -> str:
    """Of the wanted views and macros, and of all that they read. None wants every one."""
    known = {name: text for file in files for name, text in _statements(file).items()}
    needed = set(known if wanted is None else wanted)
    # Each reads only what stands before it.
    for name in reversed(known):
        if name in needed:
            needed.update(*_READS.findall(known[name]))
    return "\n".join(text for name, text in known.items() if name in needed)
