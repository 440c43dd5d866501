"""Run it to record what each shipped tool on the PATH says about the toy corpus."""

import json
import sys
import tempfile
from pathlib import Path

from runner.contract import Hit, Unavailable
from runner.corpora.toy import Toy
from runner.launcher.options import find_options
from runner.targets import instantiate

NAMES = ("codegraph", "code_review_graph", "serena", "gitnexus", "codegraphcontext", "semble")
FOLDER = Path(__file__).parents[1] / "adapters/bridge/replies"
DUE_DATE = Hit("shelf/loans/rules.py", 9, 10, "compute_due_date")
QUESTIONS = {
    "symbol": lambda tool: tool.lookup("compute_due_date", 2),
    "absent": lambda tool: tool.lookup("zzqxv_jjwkp", 2),
    "search": lambda tool: tool.search("luhn_checksum", 2),
    "callers": lambda tool: tool.related(DUE_DATE, "callers"),
    "callees": lambda tool: tool.related(DUE_DATE, "callees"),
    "impact": lambda tool: tool.related(DUE_DATE, "impact"),
}


def shipped(name):
    return instantiate(find_options()["retriever"][name].body)


def record(name):
    tool = shipped(name)
    with tempfile.TemporaryDirectory() as folder:
        try:
            tool.index(Toy().load().corpus, Path(folder))
            replies = {
                question: [e.reply for e in ask(tool).exchanges] for question, ask in QUESTIONS.items()
            }
        except Unavailable as reason:
            print(f"{name}: {reason}", file=sys.stderr)
            return
        finally:
            tool.close()
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.json").write_text(json.dumps(replies, indent=1) + "\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        record(name)
