import gzip
import json
import re
from pathlib import Path
from random import Random

import ir_measures
import pytest
from ir_measures import RR, P, R, Success, nDCG

from runner.analysis.artifacts.artifact import read_artifact
from runner.analysis.artifacts.wording import has_other_figures
from runner.store.sealed import Damaged, seal
from support import add_arm, git, jsonl, write

PATH = Path("run.json")


@pytest.fixture
def artifact(cli, once):
    def prepare():
        cli.sweep("arm=grep,blind", "limit=12")
        assert cli("export", "--out", PATH).code == 0
        assert cli("verify", PATH).code == 0

    once(prepare)
    return json.loads(PATH.read_text())


def test_changing_one_digit_fails_verification(cli, artifact):
    text = PATH.read_text()
    digits = [match.start() for match in re.finditer(r"\d", text)]
    # A float's last digit is the one that parsing can round away.
    last_digits = [match.end() - 1 for match in re.finditer(r"\.\d{15,}", text)]
    for position in Random(0).sample(digits, 200) + last_digits:
        PATH.write_text(f"{text[:position]}{(int(text[position]) + 1) % 10}{text[position + 1 :]}")
        with pytest.raises(Damaged):
            read_artifact(PATH)
    result = cli("verify", PATH)
    assert result.code == 1
    assert "run.json" in result.out


def first_cell(artifact):
    return next(iter(artifact["cells"].values()))


def alter_a_figure(verdict):
    verdict["reason"] = re.sub(r"\d+\.\d", r"1\g<0>", verdict["reason"], count=1)


def first_item(artifact):
    return first_cell(artifact)["items"][0]


@pytest.mark.parametrize(
    ("forge", "message"),
    [
        (lambda artifact: artifact["verdicts"][0].update(verdict="win"), "changes its verdict"),
        (lambda artifact: artifact["summary"][0].update(context_tokens=1), "changes its context_tokens"),
        (lambda artifact: alter_a_figure(artifact["verdicts"][0]), "changes its reason's figures"),
        (lambda artifact: artifact["verdicts"][0].update(saving=0.99), "changes its saving"),
        (
            lambda artifact: artifact["verdicts"][0]["caveats"].append({"kind": "look", "text": ""}),
            "changes its caveats",
        ),
        (lambda artifact: artifact["verdicts"][0].clear(), "changes its"),
        (
            lambda artifact: artifact["run"]["rules"].update(alpha=0),
            f"{PATH}: its contents do not fit the format",
        ),
        (
            lambda artifact: first_cell(artifact)["manifest"]["corpus"].update(digest="0"),
            "corpus's digest",
        ),
        (lambda artifact: artifact["verdicts"].clear(), "verdicts has 0 rows"),
        (lambda artifact: artifact["run"]["rules"].update(improve_by=0.5), "changes its checks"),
        (lambda artifact: first_item(artifact)["scores"].update(context_tokens=1), "result_digest"),
        (
            lambda artifact: first_item(artifact)["scores"].update(mrr=0.5),
            "do not follow from its hits and gold",
        ),
        (lambda artifact: artifact.update(cells=[]), "do not fit the format"),
    ],
)
def test_an_edited_artifact_fails_verification_even_with_a_new_hash(cli, artifact, forge, message):
    forge(artifact)
    del artifact["sha256"]
    PATH.write_text(json.dumps(seal(artifact)))
    result = cli("verify", PATH)
    assert result.code == 1
    assert message in result.out


def test_a_reworded_reason_verifies_and_is_never_shown_as_checked(cli, artifact, monkeypatch):
    assert "note" not in cli("verify", PATH).out
    monkeypatch.setattr("runner.analysis.verdicts.reason", lambda *arguments: "2 new words")
    result = cli("verify", PATH)
    assert result.code == 0
    assert "not checked; the rows say: 2 new words" in result.out


@pytest.mark.parametrize(
    ("stored", "is_altered"),
    [
        ("cost is 12.3% lower (at worst 1,200 tokens; the margin is 5 points).", False),
        ("cost is 12% lower (at worst 1200 tokens; the margin is 5.0 points).", False),
        ("the bill fell by an eighth, over 40 items.", False),
        ("cost is 12.4% lower (at worst 1,200 tokens; the margin is 5 points).", True),
        ("cost is 12.3% lower (at worst 1,200 tokens; the margin is 1 points); new words.", True),
    ],
)
def test_only_the_same_words_with_other_figures_are_an_altered_reason(stored, is_altered):
    recomputed = "cost is 12.3% lower (at worst 1,200 tokens; the margin is 5 points)."
    assert has_other_figures(stored, recomputed) == is_altered


def test_an_artifact_works_without_the_store_in_any_encoding(cli, artifact):
    summary = cli.sql("SELECT arm, evidence, total_tokens FROM summary")
    Path("outputs").rename("gone")
    pretty = json.dumps(artifact, indent=2, sort_keys=True).replace("\n", "\r\n")
    for data in (pretty.encode("utf-16"), gzip.compress(PATH.read_bytes())):
        PATH.write_bytes(data)
        assert cli("verify", PATH).code == 0
        assert cli.sql("SELECT arm, evidence, total_tokens FROM summary", "--run", PATH) == summary
    assert "quality loss" in cli("report", "--run", PATH, "--format", "html").out


def test_an_artifact_contains_no_absolute_path_or_secret(cli, tmp_path, monkeypatch):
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


def test_an_artifact_records_the_commit_and_a_hash_of_uncommitted_changes(cli):
    def source():
        cli.sweep("arm=blind", "limit=1")
        cli("export", "--out", "outputs/run.json")
        return json.loads(Path("outputs/run.json").read_text())["run"]["source"]["project"]

    git(write(".", {"tool.py": "one"}), "init", "-q")
    git(".", "add", "tool.py")
    git(".", "commit", "-qm", "first")
    assert source() == {"commit": git(".", "rev-parse", "HEAD"), "dirty_patch": None}
    hashes = []
    for files in ({"tool.py": "two"}, {"new.py": ""}):
        write(".", files)
        hashes.append(source()["dirty_patch"])
    assert None not in hashes
    assert hashes[0] != hashes[1]


def test_ir_measures_on_the_trec_export_gives_our_numbers(cli):
    # Equal scores, spaces in ids, grades, an item with no hit and one with no gold.
    documents = [{"id": name, "text": "needle"} for name in ("z z", "a%20b", "a b", "m")]
    graded = [{"path": "z z", "grade": 3}, {"path": "m", "grade": 1}]
    golds = [("needle", graded), ("needle", ["a b"]), ("absent", ["m"]), ("needle", [])]
    questions = [{"id": f"q {n}", "query": query, "gold": gold} for n, (query, gold) in enumerate(golds)]
    write(".", {"d.jsonl": jsonl(*documents), "q.jsonl": jsonl(*questions)})
    own_data = ("corpus=documents", "corpus.path=d.jsonl", "task=labelled", "task.path=q.jsonl")
    measures = {
        "acc_at_1": Success @ 1,
        "recall_at_5": R @ 5,
        "precision_at_10": P @ 10,
        "mrr": RR,
        "ndcg_at_10": nDCG @ 10,
    }
    for folder, overrides in {"own": own_data, "toy": ("task=fuzzy",)}.items():
        cli.sweep("arm=grep,blind", *overrides)
        assert cli("export", "--format", "trec", "--out", folder).code == 0
        runs = sorted(Path(folder).glob("*.run"))
        for our_scores, run in zip(cli.sql(f"SELECT {', '.join(measures)} FROM summary"), runs, strict=True):
            qrels = ir_measures.read_trec_qrels(str(run.with_suffix(".qrels")))
            their_scores = ir_measures.calc_aggregate(
                measures.values(), qrels, ir_measures.read_trec_run(str(run))
            )
            assert our_scores == pytest.approx(
                {name: their_scores[measure] for name, measure in measures.items()}
            )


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
    assert "private" not in Path("a.json").read_text()
    assert cli("verify", "a.json").code == 0
    digest = "SELECT result_digest FROM cells"
    assert cli.column(digest, "--run", "a.json") == cli.column(digest)
