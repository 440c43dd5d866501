"""The headline figures, on the real corpus with the real tokenizer."""


def test_the_arms_reach_their_marks(cli, mirror):
    assert cli("-m", "arm=grep,graph,blind", "corpus=django").code == 0
    rows = {row["arm"]: row for row in cli.sql("FROM summary")}
    assert {row["items"] for row in rows.values()} == {1000}
    assert min(rows["grep"]["acc_at_1"], rows["graph"]["acc_at_1"]) >= 0.97
    assert rows["blind"]["acc_at_1"] < 0.05
    assert cli.column("SELECT DISTINCT corpus_documents FROM cells") == [2818]
    assert cli.column("SELECT max(context_tokens) <= 4000 FROM results") == [True]
    assert cli.column("SELECT avg((tags['test'] = 'true')::INT) FROM results") == [0.25]

    assert cli("arm=graph", "corpus=django", "task=fuzzy", "limit=200").code == 0
    by_variant = cli.column("SELECT avg(acc_at_1) FROM results GROUP BY tags['variant']")
    assert len(by_variant) == 3
    assert min(by_variant) >= 0.90


def test_the_graphs_callers_match_the_shipped_gold(cli, mirror):
    assert "asking" not in cli("arm=graph", "corpus=django", "task=calls").err
    (row,) = cli.sql(
        "SELECT count(*) AS n, avg(recall) AS recall, avg(precision) AS precision"
        " FROM results WHERE tags['relation'] = 'callers'"
    )
    assert row["n"] == 200
    assert min(row["recall"], row["precision"]) >= 0.85
