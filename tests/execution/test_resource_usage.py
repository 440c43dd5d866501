import os
from pathlib import Path

from runner.corpora.toy import Toy
from support import add_arm, ask_tool, eventually, is_gone, jsonl, write

TRACED = """\
import os
from runner.contract import Hit

class Traced:
    def note(self, what):
        with open("trace", "a") as file:
            print(os.getpid(), what, file=file)

    def index(self, corpus, folder):
        self.note(f"index:{len(os.listdir(folder))}")
        (folder / "saved").write_bytes(b"x" * 1234)

    def load(self, corpus, folder):
        self.note(f"load:{len(os.listdir(folder))}")

    def search(self, query, k):
        self.note(query)
        print("noise on standard output")
        return [Hit("shelf/app.py")]
"""


def trace(cli, *overrides):
    """Runs the traced arm, and returns the pid and the name of each call that it received."""
    write(".", {"traced.py": TRACED, "conf/arm/traced.yaml": "_target_: traced.Traced\n", "trace": ""})
    cli.sweep("arm=traced", "limit=2", *overrides)
    assert any("noise" in log.read_text() for log in Path("outputs/cells").glob("*/arm.log"))
    return zip(*(line.split() for line in Path("trace").read_text().splitlines()), strict=True)


def test_cold_is_a_fresh_process_and_an_empty_folder_for_each_cell(cli):
    pids, calls = trace(cli, "trials=2")
    assert calls == ("index:0", *cli.column("SELECT query FROM results WHERE trial = 1")) * 2
    assert len({*pids, str(os.getpid())}) == 3
    assert cli.sql("SELECT DISTINCT index_bytes, load_ms FROM cells") == [
        {"index_bytes": 1234, "load_ms": None}
    ]


def test_warm_loads_in_a_new_process_and_warms_up_on_other_queries(cli):
    pids, calls = trace(cli, "cache=warm")
    scored = cli.column("SELECT query FROM results")
    assert calls[:2] == ("index:0", "load:1")
    assert not set(calls[2:22]) & set(scored)
    assert list(calls[22:]) == scored
    assert pids[0] not in pids[1:]
    assert cli.column("SELECT load_ms > 0 FROM cells") == [True]


def test_an_arm_is_never_sent_the_gold(cli):
    peek = (
        "import gc\nassert not any(type(o).__name__ in ('Gold', 'Item') for o in gc.get_objects())\nreturn []"
    )
    add_arm("peeks", peek)
    cli.sweep("arm=peeks", "limit=2")
    assert cli.column("SELECT DISTINCT status FROM results") == ["empty"]


def test_memory_and_cpu_count_only_the_arms_process(cli):
    ballast = b"x" * 300_000_000
    add_arm("light")
    add_arm("heavy", index="b'x' * 200_000_000\nwhile time.process_time() < 0.5: pass")
    cli.sweep("arm=heavy,light", "limit=1")
    heavy, light = cli.sql("SELECT peak_memory_mb, cpu_ms FROM cells")
    assert light["peak_memory_mb"] < 200 < heavy["peak_memory_mb"] < len(ballast) / 1e6
    assert heavy["cpu_ms"] >= 490


def test_a_lazy_search_is_timed_and_limited_to_k(cli):
    add_arm("lazy", "for document in self.corpus:\n    time.sleep(0.01)\n    yield Hit(document.id)")
    cli.sweep("arm=lazy", "limit=1", "k=3")
    assert cli.sql("SELECT len(ranked) AS n, latency_ms >= 30 AS timed FROM results") == [
        {"n": 3, "timed": True}
    ]


def test_parallel_cells_are_marked_contended(cli):
    cli.sweep("arm=grep,blind", "jobs=2", "limit=2")
    assert cli.column("SELECT contended FROM cells") == [True, True]


def test_no_renderer_exceeds_the_budget_and_tokens_are_those_of_the_text(cli):
    cli.sweep("arm=blind", "render=snippets,files,outline,anchors", "budget=30", "limit=2")
    rows = cli.sql("SELECT context_tokens, text FROM results JOIN contexts USING (cell, item)")
    assert len(rows) == 8
    assert all(0 < row["context_tokens"] == len(row["text"]) // 4 <= 30 for row in rows)


def test_evidence_at_a_budget_is_what_a_run_with_that_budget_gets(cli):
    cli.sweep("arm=blind", "budget=500,2000")
    small, large = cli.sql("SELECT evidence, evidence_at_500, evidence_at_2000 FROM summary")
    assert 0 < small["evidence"] == large["evidence_at_500"] < small["evidence_at_2000"] == large["evidence"]


def test_the_oracle_scores_perfectly_but_anchors_deliver_no_evidence(cli):
    cli.sweep("arm=oracle", "render=snippets,anchors")
    rows = cli.sql("SELECT acc_at_1, ndcg_at_10, evidence, latency_ms FROM summary")
    assert [list(row.values()) for row in rows] == [[1, 1, 1, None], [1, 1, 0, None]]


def test_ten_lines_of_a_large_file_cost_ten_lines(cli):
    lines = "".join(f"value_{n} = 'some text to fill the line'\n" for n in range(130_000))
    write(".", {"repo/big.py": lines, "q.jsonl": jsonl({"query": "q", "gold": ["big.py:11-20"]})})
    add_arm("reads", "return [Hit('big.py', 11, 20)]")
    cli.sweep("arm=reads,oracle", "corpus=local", "corpus.path=repo", "task=labelled", "task.path=q.jsonl")
    expected = len("big.py:11-20\n" + "".join(lines.splitlines(True)[10:20])) // 4
    assert cli.column("SELECT context_tokens FROM results") == [expected, expected]
    assert cli.column("SELECT corpus_bytes > 5e6 FROM cells") == [True, True]


def test_the_oracle_delivers_a_span_longer_than_a_snippet(cli):
    lines = "".join(f"value_{n} = 1\n" for n in range(200))
    write(".", {"repo/a.py": lines, "q.jsonl": jsonl({"query": "q", "gold": ["a.py:5-150"]})})
    cli.sweep("arm=oracle", "corpus=local", "corpus.path=repo", "task=labelled", "task.path=q.jsonl")
    assert cli.column("SELECT evidence FROM results") == [1]


def test_a_helper_process_is_measured_and_killed(cli):
    helper = "import time\nx = b'x' * 100_000_000\nwhile time.process_time() < 1: pass\n"
    helper += "print(flush=True)\ntime.sleep(600)"
    start = f"""\
from subprocess import PIPE, Popen
self.helper = Popen([sys.executable, '-c', {helper!r}], stdout=PIPE, start_new_session=True)
self.helper.stdout.readline()
open('pid', 'w').write(str(self.helper.pid))"""
    add_arm("server", index=start)
    cli.sweep("arm=server", "limit=1")
    assert cli.column("SELECT cpu_ms > 950 AND peak_memory_mb > 100 FROM cells") == [True]
    eventually(lambda: is_gone(int(Path("pid").read_text())))


def test_warm_cells_share_one_index_and_one_corpus(cli, monkeypatch):
    loads = []
    original_load = Toy.load

    def counting_load(self):
        loads.append(self)
        return original_load(self)

    monkeypatch.setattr(Toy, "load", counting_load)
    cli.sweep("arm=grep", "cache=warm,cold", "render=snippets,anchors", "limit=5")
    warm = cli.sql("SELECT DISTINCT index_ms, index_bytes FROM cells WHERE cache = 'warm' AND load_ms > 0")
    assert (len(warm), len(loads)) == (1, 1)
    assert cli.column("SELECT count(DISTINCT index_ms) FROM cells") == [3]
    assert cli.column("SELECT count(DISTINCT result_digest) FROM cells GROUP BY render") == [1, 1]


def test_a_crash_in_a_batch_fails_only_its_own_query_and_repeats_none(cli):
    add_arm(
        "mine",
        "print(query, file=open('asked', 'a'))\nif query == 'c':\n    os._exit(1)\nreturn self.find('alpha')",
    )
    ask_tool(cli, "abcde", "arm=mine")
    assert Path("asked").read_text().split() == list("abcde")
    assert cli.column("SELECT status FROM results") == ["ok", "ok", "error", "ok", "ok"]
