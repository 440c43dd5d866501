"""Measures the evidence that `recall`, `graph` and plain BM25 keep. It prints the table in docs/findings.md.

Name the sets to measure as arguments; the default is all. It runs in one process, and asks only the probes.
"""

import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from runner.adapters.history.graph.policy import GraphMemory
from runner.adapters.history.log import EventLog
from runner.adapters.history.packing import BudgetPacker
from runner.adapters.history.recall import RecallPolicy
from runner.adapters.retrievers.bm25 import Bm25
from runner.adapters.retrievers.lexical import Bm25Index
from runner.contract import Asking, Corpus, Event, History, Message, Search, Selection
from runner.evaluation.scoring.probes import probe_scores
from runner.models.metering.prompts import output_tokens, text_with_calls
from runner.models.tokenizers.tiktoken_counter import Tiktoken
from runner.tasks.conversation import generate_conversations
from runner.trajectories.trajectory import Trajectory
from runner.trajectories.written.loader import written_conversations


class PlainBm25:
    """The baseline: whole messages in order of BM25 score, then newest first, until the budget is full."""

    def start(self, services: "LocalServices") -> None:
        self._services = services
        self._log = EventLog()

    def add(self, event: Event) -> None:
        self._log.add(event)

    def select(self, asking: Asking) -> Selection:
        groups = self._log.groups
        index = Bm25Index([group.text for group in groups])
        scores = index.scores(index.query_weights(asking.query))
        packer = BudgetPacker(self._log, asking, self._services, asking.budget)
        for group in sorted(groups, key=lambda group: (-scores[group.number], -group.number)):
            packer.take_whole(group, "bm25")
        return packer.selection()


class LocalServices:
    def __init__(self, count_text: Callable[[str], int]) -> None:
        self._count_text = count_text

    def count(self, message: Message) -> int:
        return output_tokens(message, self._count_text)

    def index(self, corpus: Corpus) -> Search:
        retriever = Bm25()
        with tempfile.TemporaryDirectory() as folder:
            retriever.index(corpus, Path(folder))
        return retriever.search


def joined(trajectories: Sequence[Trajectory]) -> list[Trajectory]:
    """Makes one long conversation, in which each part is noise for the others' probes."""
    events, points = [], []
    for trajectory in trajectories:
        events += [replace(event, id=trajectory.id + event.id) for event in trajectory.events]
        for point in trajectory.scoring_points:
            gold = [trajectory.id + event_id for event_id in point.probe.gold]
            points.append(replace(point, probe=replace(point.probe, gold=gold)))
    return [Trajectory("joined", events, points)]


def measure(
    build: Callable[[], History],
    trajectories: Sequence[Trajectory],
    budgets: Sequence[int],
    services: LocalServices,
) -> dict[int, list[dict[str, float]]]:
    """Returns each probe's scores, by budget. All probes are asked at the end of their conversation."""
    scores = {budget: [] for budget in budgets}
    for trajectory in trajectories:
        policy = build()
        policy.start(services)
        turn = 0
        for event in trajectory.events:
            turn += event.message.role == "user"
            policy.add(Event(event.id, turn, event.message, services.count(event.message)))
        messages = {event.id: (index, event.message) for index, event in enumerate(trajectory.events)}
        for budget in budgets:
            for point in trajectory.scoring_points:
                selection = policy.select(Asking(point.probe.query, turn + 1, budget, "answer"))
                sent = {k.id: text_with_calls(k.message or messages[k.id][1]) for k in selection.kept}
                own_text = "\n".join([selection.notes, *(sent[k.id] for k in selection.kept if k.message)])
                scores[budget].append(probe_scores(point.probe, messages, sent, own_text))
    return scores


POLICIES = {"plain BM25": PlainBm25, "recall": RecallPolicy, "graph": GraphMemory}
SETS = {
    "development": (lambda: written_conversations("development"), (250, 500, 1000)),
    "development_joined": (lambda: joined(written_conversations("development")), (500, 2000, 4000)),
    "held_out": (lambda: written_conversations("held_out"), (250, 500, 1000)),
    "held_out_joined": (lambda: joined(written_conversations("held_out")), (500, 2000, 4000)),
    "generated": (lambda: generate_conversations(60, 0, ""), (500, 1000, 4000)),
}


def _cell(scores: Sequence[Mapping[str, float]]) -> str:
    revoked = [probe["revoked"] for probe in scores if "revoked" in probe]
    return f"{fmean(probe['evidence'] for probe in scores):.2f}" + (
        f" ({fmean(revoked):.2f})" if revoked else ""
    )


def main(names: Sequence[str]) -> None:
    services = LocalServices(Tiktoken("o200k_base").count)
    print(f"| Set | Budget | {' | '.join(POLICIES)} |\n{'|---' * (len(POLICIES) + 2)}|")
    for name in names or SETS:
        load, budgets = SETS[name]
        trajectories = load()
        results = [measure(build, trajectories, budgets, services) for build in POLICIES.values()]
        for budget in budgets:
            print(f"| {name} | {budget:,} | {' | '.join(_cell(result[budget]) for result in results)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
