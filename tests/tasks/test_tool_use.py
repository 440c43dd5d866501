from support import add_arm, calling, jsonl, write

SETTINGS = ("task=tool_use", "limit=24")


def test_the_three_arms_pay_for_what_they_send(cli):
    assert cli("run", "tool_use", "limit=24", "tokenizer=chars4").code == 0
    competent, naive, routed = cli.sql("FROM bill")
    assert naive["est_schemas"] > 5 * competent["est_schemas"] > 0
    assert routed["est_cost_usd"] > 0
    assert naive["est_history"] > competent["est_history"]
    assert cli.column("SELECT DISTINCT baseline FROM verdicts") == ["competent"]
    assert cli.column("SELECT max(hallucinated) FROM results") == [0]


def test_withholding_the_right_tool_lowers_accuracy(cli):
    cli.sweep(*SETTINGS, "arm=oracle")
    (oracle,) = cli.sql("FROM summary")
    gold = cli.column("SELECT gold[1] FROM results")
    add_arm("withholding", f"return [Hit(d.id) for d in self.corpus if d.id not in {gold}][:k]")
    cli.sweep(*SETTINGS, "arm=withholding")
    (row,) = cli.sql("FROM summary")
    assert min(oracle["tool_accuracy"], oracle["answer_accuracy"]) > 0.8
    for metric in ("evidence", "tool_accuracy", "answer_accuracy", "hallucinated"):
        assert row[metric] == 0


def test_an_invented_tool_is_hallucinated_and_so_is_one_that_was_not_offered(cli):
    cli.sweep("task=tool_use", "limit=3", "arm=oracle")
    items = cli.sql("SELECT item, offered[1] AS tool FROM requests WHERE step = 1 ORDER BY item")
    # An invented tool, one that was offered only for another item, and the right one.
    called_tools = ("teleport", items[0]["tool"], items[2]["tool"])
    final_reply = {"role": "assistant", "content": "Done."}
    recordings = [
        {"item": row["item"], "messages": [calling(tool), final_reply]}
        for row, tool in zip(items, called_tools, strict=True)
    ]
    write(".", {"r.jsonl": jsonl(*recordings)})
    cli.sweep("task=tool_use", "limit=3", "arm=oracle", "model=recorded", "model.path=r.jsonl")
    assert cli.column("SELECT hallucinated FROM results ORDER BY item") == [1, 1, 0]
    assert cli.column("SELECT tool_accuracy FROM results ORDER BY item") == [0, 0, 1]
