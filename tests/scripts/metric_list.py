"""Rewrites the table of metrics in docs/methods.md from their definitions: make metric-list"""

import re
from pathlib import Path

from runner.evaluation.metrics import BUILT_IN

METHODS = Path(__file__).parents[2] / "docs/methods.md"
HEADER = "| Metric | Better | Unit | Meaning |\n|---|---|---|---|\n"


def refreshed(text):
    rows = "".join(f"| `{m.name}` | {m.direction} | {m.unit} | {m.meaning} |\n" for m in BUILT_IN.values())
    before, after = text.split(HEADER)
    return before + HEADER + rows + re.sub(r"\A(\|.*\n)*", "", after)


if __name__ == "__main__":
    METHODS.write_text(refreshed(METHODS.read_text()))
