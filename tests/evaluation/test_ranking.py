from collections import defaultdict

import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_measures import RR, P, R, Success, nDCG

from runner.evaluation.scoring.ranking import ranking_scores
from support import dataset

# Maps each of our metrics to its ir_measures measure and its trec_eval name.
MEASURES = {
    "acc_at_1": (Success @ 1, "success_1"),
    "acc_at_5": (Success @ 5, "success_5"),
    "acc_at_10": (Success @ 10, "success_10"),
    "recall_at_5": (R @ 5, "recall_5"),
    "recall_at_10": (R @ 10, "recall_10"),
    "precision_at_5": (P @ 5, "P_5"),
    "precision_at_10": (P @ 10, "P_10"),
    "mrr": (RR, "recip_rank"),
    "ndcg_at_10": (nDCG @ 10, "ndcg_cut_10"),
}
DOCUMENT_IDS = st.sampled_from([f"d{n}" for n in range(25)])


@given(st.lists(DOCUMENT_IDS, max_size=30), st.dictionaries(DOCUMENT_IDS, st.integers(1, 3), min_size=1))
def test_scores_match_ir_measures(hits, qrels):
    run = {document: -float(hits.index(document)) for document in hits}
    measures = [measure for measure, _ in MEASURES.values()]
    reference = ir_measures.calc_aggregate(measures, {"q": qrels}, {"q": run} if run else {})
    expected = {name: reference[measure] for name, (measure, _) in MEASURES.items()}
    assert ranking_scores(hits, qrels) == pytest.approx(expected)


def test_scores_match_trec_evals_expected_output():
    def read_rows(name):
        return [line.split() for line in (dataset("trec_eval") / name).read_text().splitlines()]

    qrels = defaultdict(dict)
    runs = defaultdict(list)
    for topic, _, document, grade in read_rows("qrels.test"):
        if int(grade) > 0:
            qrels[topic][document] = int(grade)
    for topic, _, document, _, score, *_ in read_rows("results.test"):
        runs[topic].append((float(score), document))
    expected = {(row[0], row[1]): row[2] for row in read_rows("out.test.aq")}
    assert len(runs) == 3
    for topic, run in runs.items():
        ranked = [document for _, document in sorted(run, reverse=True)]
        scores = {name: f"{value:.4f}" for name, value in ranking_scores(ranked, qrels[topic]).items()}
        assert scores == {name: expected[trec_name, topic] for name, (_, trec_name) in MEASURES.items()}


def test_a_repeated_hit_counts_once():
    scores = ranking_scores(["a", "a"], {"a": 1})
    assert (scores["recall_at_10"], scores["precision_at_10"], scores["ndcg_at_10"]) == (1.0, 0.1, 1.0)
    assert ranking_scores(["b", "b", "a"], {"a": 1})["mrr"] == 0.5


def test_paths_never_match_by_substring():
    assert set(ranking_scores(["data.py"], {"a.py": 1}).values()) == {0.0}


def test_no_gold_gives_no_score():
    assert ranking_scores(["a"], {}) == {}
