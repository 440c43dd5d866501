import gzip
import json
import re
from pathlib import Path
from random import Random

import ir_measures
import pytest
from ir_measures import RR, P, R, Success, nDCG

from runner.analysis.artifacts.artifact import read_artifact
from runner.store.sealed import Damaged, seal
from support import add_arm, git, jsonl, write

PATH = Path("run.json")


@pytest.fixture
def artifact(cli):
    cli.sweep("arm=grep,blind", "limit=12")
    assert cli("export", "--out", PATH).code == 0
    assert cli("verify", PATH).code == 0
    return json.loads(PATH.read_text())


def test_changing_one_digit_fails(cli, artifact):
    text = PATH.read_text()
    digits = [found.start() for found in re.finditer(r"\d", text)]
    # A float's last digit is the one that parsing can round away.
    last_digits = [found.end() - 1 for found in re.finditer(r"\.\d{15,}", text)]
    for at in Random(0).sample(digits, 200) + last_digits:
        PATH.write_text(f"{text[:at]}{(int(text[at]) + 1) % 10}{text[at + 1 :]}")
        with pytest.raises(Damaged):
            read_artifact(PATH)
    done = cli("verify", PATH)
    assert (done.code, "run.json" in done.out) == (1, True)


def first_item(artifact):
    return next(iter(artifact["cells"].values()))["items"][0]


@pytest.mark.parametrize(
    ("forge", "message"),
    [
        (lambda a: a["verdicts"][0].update(verdict="win"), "do not give its verdict"),
        (lambda a: a["summary"][0].update(context_tokens=1), "do not give its context_tokens"),
        (lambda a: a["verdicts"][0].update(reason="it is cheaper."), "do not give its reason"),
        (lambda a: a["verdicts"][0].clear(), "do not give its"),
        (lambda a: a["run"]["rules"].update(alpha=0), "do not fit the format"),
        (
            lambda a: next(iter(a["cells"].values()))["manifest"]["corpus"].update(digest="0"),
            "corpus's digest",
        ),
        (lambda a: a["verdicts"].clear(), "verdicts has 0 rows"),
        (lambda a: a["run"]["rules"].update(improve_by=0.5), "do not give its checks"),
        (lambda a: first_item(a)["scores"].update(context_tokens=1), "result_digest"),
        (lambda a: first_item(a)["scores"].update(mrr=0.5), "do not follow from its hits and gold"),
        (lambda a: a.update(cells=[]), "do not fit the format"),
    ],
)
def test_a_forgery_under_a_fresh_hash_fails_too(cli, artifact, forge, message):
    forge(artifact)
    del artifact["sha256"]
    PATH.write_text(json.dumps(seal(artifact)))
    done = cli("verify", PATH)
    assert (done.code, message in done.out) == (1, True)


def test_it_stands_alone_however_it_is_saved(cli, artifact):
    summary = cli.sql("SELECT arm, evidence, total_tokens FROM summary")
    Path("outputs").rename("gone")
    pretty = json.dumps(artifact, indent=2, sort_keys=True).replace("\n", "\r\n")
    for data in (pretty.encode("utf-16"), gzip.compress(PATH.read_bytes())):
        PATH.write_bytes(data)
        assert cli("verify", PATH).code == 0
        assert cli.sql("SELECT arm, evidence, total_tokens FROM summary", "--run", PATH) == summary
    assert "quality loss" in cli("report", "--run", PATH, "--format", "html").out


def test_it_holds_no_absolute_path_and_no_secret(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "from-the-environment")
    secrets = "os.environ['VENDOR_API_KEY'], self.settings"
    add_arm(
        "leaky", f"if query == 'alpha':\n    raise OSError(os.path.abspath('a b/c.db'), {secrets})\nreturn []"
    )
    add_arm("broken", index="open(folder / 'missing')")
    for folder in ("one", "two"):
        write(tmp_path / folder / "src", {"a.py": f"def alpha(): ...\ndef {folder}(): ...\n"})
    paths = f"corpus.path={tmp_path}/one/src,{tmp_path}/two/src"
    cli.sweep("arm=leaky,broken", "corpus=local", paths, "+retriever.api_key=from-a-setting", code=1)
    cli("export", "--out", PATH)
    text = PATH.read_text()
    assert not re.search(f"from-the-environment|from-a-setting|{tmp_path.name}|{tmp_path.parent.name}", text)
    assert "c.db" in text
    assert cli.column("SELECT DISTINCT setting FROM cells ORDER BY 1") == [
        f"corpus.path=.../{n}/src" for n in ("one", "two")
    ]
    assert cli("verify", PATH).code == 0


def test_it_records_the_commit_and_a_hash_of_uncommitted_changes(cli):
    def source():
        cli.sweep("arm=blind", "limit=1")
        cli("export", "--out", "outputs/run.json")
        return json.loads(Path("outputs/run.json").read_text())["run"]["source"]["project"]

    git(write(".", {"tool.py": "one"}), "init", "-q")
    git(".", "add", "tool.py")
    git(".", "commit", "-qm", "first")
    assert source() == {"commit": git(".", "rev-parse", "HEAD"), "dirty_patch": None}
    hashes = [write(".", files) and source()["dirty_patch"] for files in ({"tool.py": "two"}, {"new.py": ""})]
    assert len({None, *hashes}) == 3


def test_ir_measures_on_the_trec_export_gives_our_numbers(cli):
    # Equal scores, spaces in ids, grades, an item with no hit and one with no gold.
    documents = [{"id": name, "text": "needle"} for name in ("z z", "a%20b", "a b", "m")]
    graded = [{"path": "z z", "grade": 3}, {"path": "m", "grade": 1}]
    golds = [("needle", graded), ("needle", ["a b"]), ("absent", ["m"]), ("needle", [])]
    questions = [{"id": f"q {n}", "query": query, "gold": gold} for n, (query, gold) in enumerate(golds)]
    write(".", {"d.jsonl": jsonl(*documents), "q.jsonl": jsonl(*questions)})
    own = ("corpus=documents", "corpus.path=d.jsonl", "task=labelled", "task.path=q.jsonl")
    measures = {
        "acc_at_1": Success @ 1,
        "recall_at_5": R @ 5,
        "precision_at_10": P @ 10,
        "mrr": RR,
        "ndcg_at_10": nDCG @ 10,
    }
    for folder, overrides in {"own": own, "toy": ("task=fuzzy",)}.items():
        cli.sweep("arm=grep,blind", *overrides)
        assert cli("export", "--format", "trec", "--out", folder).code == 0
        runs = sorted(Path(folder).glob("*.run"))
        for ours, run in zip(cli.sql(f"SELECT {', '.join(measures)} FROM summary"), runs, strict=True):
            qrels = ir_measures.read_trec_qrels(str(run.with_suffix(".qrels")))
            theirs = ir_measures.calc_aggregate(measures.values(), qrels, ir_measures.read_trec_run(str(run)))
            assert ours == pytest.approx({name: theirs[measure] for name, measure in measures.items()})


def test_a_damaged_cell_is_not_exported(cli, artifact):
    next(Path("outputs").rglob("scores.parquet")).write_bytes(b"")
    assert cli("export", "--out", PATH).code == 1
    assert json.loads(PATH.read_text()) == artifact


def test_secrets_and_paths_inside_settings_and_hits_are_masked_too(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "hunter2-hunter2-0")
    add_arm("tool", "return [Hit(os.path.abspath('x.py'), via=f'{self.settings} index:{os.getcwd()}/a.bin')]")
    settings = {
        "_target_": "arm_tool.Mine",
        "login": "${oc.env:MY_API_KEY}",
        "env": {"GITLAB_TOKEN": "hunter2-hunter2-1", "VOYAGE_KEY": "hunter2-hunter2-2"},
        "url": "http://127.0.0.1/?api_key=hunter2-3",
        "args": ["--api-key", "hunter2-4"],
        "command": f"tool --index {tmp_path}/index",
    }
    write(".", {"conf/arm/tool.yaml": json.dumps(settings)})
    cli.sweep("arm=tool", "limit=1", "+retriever.sort_key=hunter2-by-length,hunter2-by-weight")
    cli("export", "--out", PATH)
    assert not re.search(f"hunter2|{tmp_path.parent.name}", PATH.read_text())
    assert cli.sql("SELECT count(DISTINCT key) AS keys, count(DISTINCT name) AS names FROM cells") == [
        {"keys": 2, "names": 2}
    ]


def test_queries_can_be_withheld_and_the_rest_still_verifies(cli):
    write(".", {"q.jsonl": jsonl({"query": "a private matter", "gold": []})})
    cli.sweep("task=labelled", "task.path=q.jsonl", "arm=grep")
    assert cli("export", "--without-queries", "--out", "a.json").code == 0
    assert ("private" in Path("a.json").read_text(), cli("verify", "a.json").code) == (False, 0)
    digest = "SELECT result_digest FROM cells"
    assert cli.column(digest, "--run", "a.json") == cli.column(digest)
