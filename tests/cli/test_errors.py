import subprocess
import sys
from pathlib import Path

import pytest

from support import write


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("arm=grpah", "did you mean 'graph'"),
        ("-m arm=grep,grpah", "did you mean 'graph'"),
        ("arms=grep", "did you mean 'arm'"),
        ("arm=", "unknown arm"),
        ("budgte=10", "did you mean 'budget'"),
        ("task.sise=10", "did you mean 'task.size'"),
        ("corpus.path=empty", "setting of corpus=documents or local"),
        ("corpus=local", "needs corpus.path"),
        ("corpus=local corpus.path=emtpy", "did you mean 'empty'"),
        ("corpus=local corpus.path=empty", "the corpus is empty"),
        ("corpus.exclude=[*]", "the corpus is empty"),
        ("corpus=django corpus.sha256=123", "bad hash"),
        ("task=labelled task.path=none.jsonl", "does not exist"),
        ("task=fuzzy task.variants=[typos]", "did you mean 'typo'"),
        ("arm=grep,graph", "add -m"),
        ("k=1 k=2", "given twice"),
        ("k=0", "1 or more"),
        ("budget=99999999999999999999", "too large"),
        ("retriever.b=2", "retriever.b must be a number from 0 to 1"),
        ("render.max_lines=0", "render.max_lines must be a whole number"),
        ("-m +retriever.api_key=one,two", "cannot be swept"),
        ("corpus._target_=argparse.Namespace", "has no load()"),
        ("k=ten", "must be a number"),
        ("budget=-5", "1 or more"),
        ("limit=1.5", "whole number"),
        ("task.size=0", "1 or more"),
        ("force=maybe", "true or false"),
        ("timeout.query=0", "above 0"),
        ("-m seed=range(100000)", "more than 10,000"),
        ("retriever._target_=nowhere.Mine", "no such module"),
        ("hydra/launcher=joblib", "jobs="),
        ("slq", "did you mean 'sql'"),
        ("--mutlirun", "did you mean '--multirun'"),
        ("list arms", "did you mean 'arm'"),
        ("fetch djnago", "did you mean 'django'"),
        ("sql", "required"),
        ("sql x --format jsn", "did you mean 'json'"),
        ("sql x", "no runs"),
        ("verify", "nothing to verify"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, arguments, message):
    write(".", {"empty/notes.txt": ""})
    result = cli(*arguments.split())
    assert (result.code, result.out) == (2, "")
    (line,) = result.err.splitlines()
    assert message in line
    assert not Path("outputs").exists()


def test_broken_sql_gets_one_line_with_the_nearest_name(cli):
    cli.sweep("arm=blind", "limit=2")
    for query, message in [
        ("FROM resluts", "results"),
        ("SELECT acc_at1 FROM results", "acc_at_1"),
        ("SELEC 1", "syntax"),
        ("", "empty"),
    ]:
        result = cli("sql", query)
        assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
        assert message in result.err


def test_the_multirun_flag_may_come_between_settings(cli):
    assert cli("arm=blind,oracle", "-m", "tokenizer=chars4", "limit=1").code == 0


@pytest.mark.parametrize("arguments", [["--help"], ["list"]])
def test_help_and_list_load_no_heavy_library(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "runner", *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0
    assert "graph" in result.stdout
    assert not {"duckdb", "hydra", "numpy", "tiktoken"} & set(result.stderr.split())
