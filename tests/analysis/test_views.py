import csv
import io

import numpy as np
import pytest
from scipy import stats

from runner.analysis.database import connect
from runner.launcher.options import GROUPS
from support import jsonl, write


def test_the_public_columns(cli):
    cli.sweep("arm=grep", "render=outline", "limit=2")
    types = {row["column_name"]: row["column_type"] for row in cli.sql("DESCRIBE results")}
    metrics = (
        "acc_at_1 acc_at_5 recall_at_5 recall_at_10 precision_at_10 mrr ndcg_at_10 evidence context_tokens"
    )
    assert {types[name] for name in [*metrics.split(), "latency_ms"]} == {"DOUBLE"}
    assert types.keys() >= {"run", "cell", "item", "cluster", "query", "status", *GROUPS}
    assert (types["tags"], types["gold"], types["ranked"]) == (
        "MAP(VARCHAR, VARCHAR)",
        "VARCHAR[]",
        "VARCHAR[]",
    )
    (cell,) = cli.sql("FROM cells")
    assert (cell["arm"], cell["render"], cell["tokens_estimated"]) == ("grep", "outline", True)
    assert cell["label"] == "grep tokenizer=chars4 render=outline limit=2"
    assert cell["languages"] == {"python": 31, "javascript": 4}


def test_the_summary_equals_numpy_on_the_rows(cli):
    cli.sweep("arm=grep", "task=fuzzy", "limit=40")
    rows = cli.sql("FROM results")
    (summary,) = cli.sql("FROM summary")
    hit = np.array([row["acc_at_1"] for row in rows])
    tokens = np.array([row["context_tokens"] for row in rows])
    latency = np.array([row["latency_ms"] for row in rows])
    by_cluster = tokens.reshape(40, 3).mean(axis=1)
    low, high = stats.t.interval(0.95, 39, by_cluster.mean(), stats.sem(by_cluster))
    expected = {
        "items": 120,
        "clusters": 40,
        "acc_at_1": hit.mean(),
        "total_tokens": tokens.sum(),
        "tokens_per_hit": tokens.sum() / hit.sum(),
        "acc_at_1_per_kilotoken": 100 * hit.mean() / (tokens.mean() / 1000),
        "signal_share": tokens[hit == 1].sum() / tokens.sum(),
        "context_tokens_low": low,
        "context_tokens_high": high,
        **{f"latency_p{p}_ms": np.percentile(latency, p) for p in (50, 95, 99)},
    }
    assert 0 < hit.mean() < 1
    assert {name: summary[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_interval_formulas_equal_scipys(cli):
    cli.sweep("arm=blind", "limit=1")
    with connect() as connection:
        for hits, n in ((0, 8), (8, 8), (37, 100)):
            bounds = connection.execute(
                "SELECT wilson($1, $2, -1), wilson($1, $2, 1)", [hits / n, n]
            ).fetchone()
            expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
            assert bounds == pytest.approx(tuple(expected), abs=1e-4)
        for df in (1, 2, 4, 5, 9, 999):
            (quantile,) = connection.execute("SELECT t_975(?)", [df]).fetchone()
            assert quantile == pytest.approx(stats.t.ppf(0.975, df), rel=1e-3)
    assert cli.column("SELECT context_tokens_low FROM summary") == [None]


def test_two_names_for_one_cell_do_not_double_its_rows(cli):
    cli.sweep("arm=grep,bm25", "retriever=grep", "limit=5")
    assert len(set(cli.column("SELECT cell FROM cells"))) == 1
    assert cli.column("SELECT count(*) FROM results GROUP BY arm") == [5, 5]
    assert cli.column("SELECT items FROM summary") == [5, 5]


def sweep_questions(cli, *questions):
    write(
        ".",
        {
            "d.jsonl": jsonl(*({"id": name, "text": name} for name in ("aa", "bb", "cc"))),
            "q.jsonl": jsonl(*questions),
        },
    )
    return cli.sweep(
        "arm=grep", "corpus=documents", "corpus.path=d.jsonl", "task=labelled", "task.path=q.jsonl"
    )


def test_three_documents_and_ten_hits_are_flagged_as_trivial(cli):
    assert "trivial" in sweep_questions(cli, {"query": "aa", "gold": ["aa"]}).out
    assert cli.column("SELECT trivial FROM cells") == [True]


def test_undefined_metrics_are_null(cli):
    sweep_questions(cli, {"query": "aa", "gold": ["aa"]}, {"query": "bb", "gold": []})
    assert [list(row.values()) for row in cli.sql("SELECT mrr, evidence FROM results")] == [
        [1, None],
        [None, None],
    ]


def test_users_text_stays_text_in_every_format(cli):
    query = "=1+1 | <b>x</b> \x1b[31m'; DROP TABLE pins; -- ${k} [a](b)\nnext"
    sweep_questions(cli, {"query": query, "gold": ["aa"]})
    select = ("sql", "SELECT query, -1 AS n FROM results", "--format")
    assert cli.column(select[1]) == [query]
    assert list(csv.reader(io.StringIO(cli(*select, "csv").out)))[1] == ["'" + query, "-1"]
    assert "\\x1b[31m" in cli(*select, "table").out
    row = cli(*select, "markdown").out.splitlines()[2]
    assert row.startswith("| =1+1 \\| &lt;b&gt;")
    assert row.endswith("\\[a\\](b)\\\\nnext | -1 |")


def test_json_keeps_repeated_columns_and_is_valid_with_any_value(cli):
    cli.sweep("arm=blind", "limit=1")
    rows = cli.sql("SELECT 1 AS a, 2 AS a, 'nan'::DOUBLE AS b, 1.5 AS c, DATE '2020-01-02' AS d")
    assert rows == [{"a": 1, "a_1": 2, "b": None, "c": 1.5, "d": "2020-01-02"}]
