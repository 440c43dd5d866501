"""The explore task: an agent answers a retrieval task's questions by citing code."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from runner.contract import FAILURES
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.evaluation.gold.outline import symbol_id
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import AGENT, EVIDENCE, RANKING, SETS
from runner.evaluation.scoring.evidence import measure_evidence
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
    """Passes any extra settings to the source task, whose class the launcher gives in `_source_`."""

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
        # The agent's citations get the same metrics that the source task gives an arm's hits.
        inherited = [
            name for name in (*RANKING, *EVIDENCE, *SETS, "abstained") if name in self._source.metrics
        ]
        if not inherited:
            raise InputError(f"task.source must have gold for the agent to cite; {source!r} scores none")
        self.metrics = (*AGENT, "coverage", "attribution", *inherited)
        scorecard = scorecards.EXPLORE_CALLS if "recall" in inherited else scorecards.EXPLORE
        self.scorecard = replace(scorecard, gates=[name for name in scorecard.gates if name in self.metrics])

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        dataset = self._source.questions(snapshot, seed)
        agent_task = _ExploreAgentTask(self._limits, self._prompts, dataset.asks_names)
        return AgentDataset.from_dataset(dataset, agent_task)


@dataclass
class _ExploreAgentTask(AgentTask):
    limits: Limits
    prompts: Mapping[str, str]
    asks_names: bool

    def system_prompt(self, k: int) -> str:
        return self.prompts["system"].replace("{k}", str(k))

    def question(self, item: Item) -> str:
        if item.related:
            target = item.related.target
            template = self.prompts[item.related.relation]
            return template.replace("{query}", f"{target.document}::{target.symbol}")
        template = self.prompts["symbol" if self.asks_names else "text"]
        return template.replace("{query}", item.query)

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check_stop: StopCheck) -> Result:
        corpus = outcome.workspace.corpus
        status = outcome.turn_result.answer_status
        reason = outcome.turn_result.reason
        # None if the answer cannot be parsed, and empty if the agent answered "none".
        citations = parse_citations(outcome.turn_result.answer, outcome.workspace)
        if status == "ok" and citations is None:
            status = "parse_failure"
            reason = "the answer is no citation, nor `none`"
        elif status == "ok" and not citations:
            status = "empty"
            reason = None

        hits = citations or []
        scores = dict(outcome.measures)
        if not item.related:
            hits = hits[: cell.settings.k]
            scores |= ranking_scores([hit.document for hit in hits], item.qrels)
        truncator = TokenTruncator(outcome.delivered, cell.tokenizer)
        evidence = measure_evidence(
            item, corpus, outcome.hits, truncator, len(outcome.delivered), outcome.framing
        )
        scores |= evidence.scores
        # Items without gold are reported separately, so that easy abstentions cannot offset real misses.
        if item.gold:
            shown = (
                attribution(hits, outcome.delivered, outcome.hits, corpus, outcome.framing) if hits else 0.0
            )
            scores |= {
                "coverage": float(bool(hits)),
                "success": float(bool(hits) and is_correct_citation(hits[0], item)),
                "attribution": shown,
            }
        if item.expects_nothing:
            scores["abstained"] = float(citations == [] and status not in FAILURES)

        gold_symbols = None
        cited_symbols = None
        outline = cell.dataset.outline
        if item.related and outline:
            gold_symbols = [symbol_id(hit.document, hit.symbol or "") for hit in item.related.answers]
            cited_symbols = list(dict.fromkeys(outline.identify(hit) for hit in hits))
            scores |= set_scores(cited_symbols, gold_symbols)
            if "f1" in scores:
                scores["success"] = scores["f1"]
        return Result(
            item,
            status,
            reason,
            hits,
            outcome.delivered,
            scores,
            gold_symbols,
            cited_symbols,
            gold_ranges=evidence.gold_ranges,
        )
