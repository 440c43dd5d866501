"""Writes the shipped gold for `task=calls` again: make call-gold"""

import json
import logging
import sys

from runner.evaluation.gold.call_sets import SHIPPED
from runner.evaluation.gold.languages import find_definitions
from runner.evaluation.gold.outline import SymbolIndex
from runner.launcher.options import find_options
from runner.targets import instantiate
from runner.tasks.calls import Calls


def regenerate(corpus: str) -> None:
    snapshot = instantiate(find_options()["corpus"][corpus].body).load()
    task, found = Calls(shipped=False), find_definitions(snapshot, "python")
    sets = task.call_sets(task.choose(found.asked, snapshot, 0), SymbolIndex(found.definitions), snapshot)
    head = json.dumps({"corpus_digest": snapshot.digest, "server": sets.server})[:-1]
    # One symbol to a line, so that a change is readable in a diff.
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(related)}" for name, related in sets.symbols.items())
    SHIPPED.mkdir(exist_ok=True)
    (SHIPPED / f"{corpus}.json").write_text(f'{head}, "symbols": {{\n{rows}\n}}}}\n', encoding="utf-8")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for name in sys.argv[1:]:
        regenerate(name)
