"""Another task's questions, put to an agent that answers by citing code."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runner.contract import FAILURES
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.evaluation.gold.outline import symbol_id
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import AGENT, EVIDENCE, RANKING, SETS
from runner.evaluation.scoring.evidence import evidence_scores
from runner.evaluation.scoring.ranking import ranking_scores
from runner.evaluation.scoring.sets import set_scores
from runner.execution.agent.agent_task import AgentDataset, AgentOutcome, AgentTask, StopCheck
from runner.execution.agent.citations import attribution, is_correct_citation, parse_citations
from runner.execution.agent.limits import Limits
from runner.execution.cell import Cell
from runner.models.tokenizers.truncation import TokenTruncator
from runner.store.rows import Result
from runner.targets import instantiate
from runner.tasks import scorecards
from runner.tasks.loops.agent import AGENT_LOOP
from runner.tasks.task import Task, as_task


class Explore(Task):
    """The settings that are not its own are the source's, whose class the planner gives as `_source_`."""

    loop = AGENT_LOOP

    def __init__(
        self,
        source: str,
        prompts: Mapping[str, str],
        max_steps: int,
        max_tokens: int | None,
        max_usd: float | None,
        _source_: str,
        **settings: Any,
    ) -> None:
        source_class = pkgutil.resolve_name(_source_)
        if getattr(source_class, "loop", Task.loop).uses_model:
            raise InputError(f"task.source must be a retrieval task; {source!r} is an agent task")
        self._prompts = prompts
        self._limits = Limits(max_steps, max_tokens, max_usd)
        self._source = as_task(instantiate({"_target_": _source_, **settings}))
        # The agent's citations are scored as the source scores an arm's hits.
        inherited = [
            name for name in (*RANKING, *EVIDENCE, *SETS, "abstained") if name in self._source.metrics
        ]
        self.metrics = (*AGENT, "coverage", "attribution", *inherited)
        self.scorecard = scorecards.EXPLORE_CALLS if "recall" in inherited else scorecards.EXPLORE

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        dataset = self._source.questions(snapshot, seed)
        return AgentDataset.from_dataset(dataset, _Exploring(self._limits, self._prompts, dataset.asks_names))


@dataclass
class _Exploring(AgentTask):
    limits: Limits
    prompts: Mapping[str, str]
    asks_names: bool

    def system(self, k: int) -> str:
        return self.prompts["system"].replace("{k}", str(k))

    def question(self, item: Item) -> str:
        if item.related:
            target = item.related.target
            return self.prompts[item.related.relation].replace(
                "{query}", f"{target.document}::{target.symbol}"
            )
        return self.prompts["symbol" if self.asks_names else "text"].replace("{query}", item.query)

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check: StopCheck) -> Result:
        ending, corpus = outcome.ending, outcome.workspace.corpus
        parsed = parse_citations(ending.answer, outcome.workspace)
        status, reason = ending.status, ending.reason
        if status == "ok" and not parsed:
            is_read = parsed is not None
            status, reason = (
                ("empty", None) if is_read else ("parse_failure", "the answer is no citation, nor `none`")
            )
        cited = (parsed or [])[: None if item.related else cell.settings.k]
        abstained = parsed == [] and status not in FAILURES
        truncator = TokenTruncator(outcome.delivered, cell.tokenizer)
        scores = {
            **outcome.measures,
            **({} if item.related else ranking_scores([hit.document for hit in cited], item.qrels)),
            **evidence_scores(item, corpus, outcome.hits, truncator, len(outcome.delivered)),
        }
        # Items without gold are reported apart, or easy silences would make up for real misses.
        if item.gold:
            scores |= {
                "coverage": float(bool(cited)),
                "success": float(bool(cited) and is_correct_citation(cited[0], item)),
                "attribution": attribution(cited, outcome.delivered, outcome.hits, corpus) if cited else 0.0,
            }
        if item.expects_nothing:
            scores["abstained"] = float(abstained)
        gold = found = None
        if item.related and (outline := cell.dataset.outline):
            gold = [symbol_id(hit.document, hit.symbol or "") for hit in item.related.answers]
            found = list(dict.fromkeys(map(outline.identify, cited)))
            scores |= set_scores(found, gold)
            scores |= {"success": scores["f1"]} if "f1" in scores else {}
        return Result(item, status, reason, cited, outcome.delivered, scores, gold, found)
