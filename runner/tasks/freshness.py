"""After an edit, how soon does the arm answer rightly, and does it forget what is gone?"""

import keyword
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from runner.contract import Corpus
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, whole_number
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.gold.python_definitions import python_definitions
from runner.evaluation.items import Dataset, Edit, Gold, Item
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.io.digests import seeded_order
from runner.tasks import scorecards
from runner.tasks.edits import CorpusEditor
from runner.tasks.loops.edit import EDIT_LOOP
from runner.tasks.symbol import EVIDENCE_LINES
from runner.tasks.task import Task

KINDS = ("add", "rename", "move", "delete")
# A name in more files than this is a common word as often as it is the function.
_MAX_FILES = 3
_MAX_EDITS = 1000


@dataclass(frozen=True)
class Freshness(Task):
    loop = EDIT_LOOP
    metrics = (*RANKING, *EVIDENCE, *REPLY, "update_ms", "queryable_ms", "timed_out", "stale")
    scorecard = scorecards.FRESHNESS

    edits: int = 50
    deadline: float = 5

    def __post_init__(self) -> None:
        if whole_number("task.edits", self.edits, 1) > _MAX_EDITS:
            raise InputError(f"task.edits must be at most {_MAX_EDITS:,}, not {self.edits:,}")
        if not isinstance(self.deadline, int | float) or not 0 < self.deadline < 1e6:
            raise InputError(f"task.deadline must be a number of seconds above 0, not {self.deadline!r}")

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        definitions, unparsed = python_definitions(snapshot)
        files = [d.id for d in snapshot.corpus if d.language == "python" and d.id not in unparsed]
        if not files:
            raise NotApplicable("task=freshness edits Python files, and the corpus has none that parses")
        scratch = CorpusEditor(snapshot.corpus, files, seed)
        for definition in _editable(definitions, snapshot.corpus, seed, self.edits // 2):
            scratch.adopt(definition.name, definition.document)

        def saved() -> Snapshot:
            return replace(snapshot, corpus=Corpus(scratch.documents.values()), history=None)

        snapshots, items = {"0": saved()}, []
        for number in range(1, self.edits + 1):
            # In rounds of four, so that each kind is as common, and there is always something to delete.
            kind = KINDS[(number - 1) % len(KINDS)]
            old, new = getattr(scratch, kind)()
            snapshots[str(number)] = saved()
            gold = (
                (Gold(new.document, new.start, min(new.end, new.start + EVIDENCE_LINES - 1)),) if new else ()
            )
            edit = Edit(str(number - 1), old, new, float(self.deadline))
            name, query = f"edit{number}", (new or old).symbol
            items.append(Item(name, query, gold, name, {"edit": kind}, snapshot=str(number), edit=edit))
        return Dataset(items, "seeded edits", snapshots=snapshots, asks_names=True)


def _editable(definitions: list[Definition], corpus: Corpus, seed: int, most: int) -> list[Definition]:
    """Top-level functions whose names are defined once, and written in few files."""
    counts = Counter(definition.name for definition in definitions)
    pool = {
        d.name: d
        for d in definitions
        if counts[d.name] == 1
        and d.kind == "function"
        and d.name.isascii()
        and not keyword.issoftkeyword(d.name)
        if len(d.name) > 2 and re.match(rf"(async )?def {d.name}\b", corpus[d.document].lines[d.start - 1])
    }

    def is_rare(name: str) -> bool:
        word = re.compile(rf"\b{name}\b")
        holders = (document for document in corpus if name in document.text and word.search(document.text))
        return next(islice(holders, _MAX_FILES, None), None) is None

    return [pool[name] for name in islice(filter(is_rare, seeded_order(pool, seed, "freshness")), most)]
