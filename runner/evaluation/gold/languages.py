"""Which definitions a task asks about, and which source of gold finds them."""

import platform
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, unknown
from runner.evaluation.gold.ctags_definitions import LANGUAGES, ctags_definitions, doubtful_names
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.gold.python_definitions import python_definitions

_KNOWN = ("python", *LANGUAGES)

Languages = Sequence[str] | str | None


@dataclass(frozen=True)
class FoundDefinitions:
    # All that may be a right answer, and those of them that may be asked for.
    definitions: list[Definition]
    asked: list[Definition]
    method: str
    notes: list[str]


def find_definitions(snapshot: Snapshot, languages: Languages) -> FoundDefinitions:
    """Without `languages`: Python where the corpus defines anything in it, and otherwise all."""
    wanted = _read(languages)
    definitions, unparsed = python_definitions(snapshot)
    notes = [_unparsed_note(unparsed)] if unparsed else []
    counts = Counter(document.language for document in snapshot.corpus)
    others = sum(counts[language] for language in LANGUAGES)
    methods = ["python ast"] if definitions else []
    if wanted is None and definitions and others > counts["python"]:
        notes.append("only Python is asked about, though most files are not; task.languages=all asks all")
    doubtful: set[str] = set()
    if others and (wanted not in (None, {"python"}) or not (definitions or wanted)):
        tagged, version = ctags_definitions(snapshot)
        definitions, methods = [*definitions, *tagged], [*methods, version]
        doubtful = doubtful_names(snapshot, definitions) & {definition.name for definition in definitions}
    if doubtful:
        notes.append(
            f"names left out because ctags seems to miss one of their definitions: {len(doubtful):,}"
        )
    asked = [d for d in definitions if wanted is None or snapshot.corpus[d.document].language in wanted]
    asked = [definition for definition in asked if definition.name not in doubtful]
    if not asked:
        where = " or ".join(sorted(wanted)) if wanted and languages != "all" else "a language that has gold"
        raise NotApplicable("; ".join([f"the corpus defines no function or class in {where}", *notes]))
    return FoundDefinitions(definitions, asked, " and ".join(methods), notes)


def _read(languages: Languages) -> set[str] | None:
    if languages is None:
        return None
    names = [
        str(name).lower() for name in (languages if isinstance(languages, list | tuple) else [languages])
    ]
    for name in names or [""]:
        if name not in (*_KNOWN, "all"):
            raise InputError(unknown("task.languages entry", name, (*_KNOWN, "all")))
    return set(_KNOWN if "all" in names else names)


def _unparsed_note(unparsed: list[str]) -> str:
    version = ".".join(platform.python_version_tuple()[:2])
    others = f" and {len(unparsed) - 1} more" if len(unparsed) > 1 else ""
    return f"no gold from {unparsed[0]}{others}, which Python {version} cannot parse"
