from pathlib import Path

import pytest

from runner.corpora.local import Local
from runner.errors import InputError
from runner.evaluation.items import Gold
from runner.tasks.labelled import Labelled
from support import jsonl, write


def read(content, name="q.jsonl"):
    write(".", {"repo/src/App.py": "one = 1\ntwo = 2\n", "repo/data.py": "", name: content})
    return Labelled(name).questions(Local("repo").load(), 0).items


@pytest.mark.parametrize(
    "path", [".\\src\\App.py", "./src/App.py", "{}/src/App.py", " src//App.py ", "{}/../repo/src/App.py"]
)
def test_every_spelling_of_a_path_means_the_same_document(path):
    path = path.format(Path("repo").absolute())
    file_item, span_item = read(jsonl({"query": "q", "gold": [path]}, {"query": "q", "gold": f"{path}:1-2"}))
    assert file_item.gold == (Gold("src/App.py"),)
    assert span_item.gold == (Gold("src/App.py", 1, 2),)


def test_repeated_gold_counts_once():
    assert read(jsonl({"query": "q", "gold": ["data.py", "./data.py"]}))[0].qrels == {"data.py": 1}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "x", "query": "q", "gold": ["src/app.py"]}, "item 'x'.*did you mean 'src/App.py'"),
        ({"query": "q", "gold": ["a.py"]}, "'a.py' is not in the corpus; did you mean 'data.py'"),
        ({"query": "q", "gold": ["src/App.py:2-3"]}, "not a span of src/App.py's 2 lines"),
        ({"query": "q", "gold": ["src/App.py:0"]}, "not a span"),
        ({"query": " ", "gold": ["data.py"]}, "has no 'query'"),
        ({"query": "q"}, "has no 'gold'"),
        ({"query": "q", "gold": [["data.py"]]}, "gold must be a path"),
        ({"id": "first", "query": "q", "gold": []}, "used twice"),
        ("q", "expected an object"),
    ],
)
def test_the_error_for_a_bad_row_gives_its_line_and_cause(row, message):
    with pytest.raises(InputError, match=f"q.jsonl, line 2: .*{message}"):
        read(jsonl({"id": "first", "query": "q", "gold": ["data.py"]}, row))


def test_only_a_repeated_query_is_noted_and_shares_a_cluster():
    def build_dataset(*queries):
        rows = [{"query": query, "gold": "a.py"} for query in queries]
        write(".", {"repo/a.py": "", "q.jsonl": jsonl(*rows)})
        return Labelled("q.jsonl").questions(Local("repo").load(), 0)

    assert build_dataset("one", "two").notes == []
    repeated = build_dataset("one", "two", "one")
    assert [item.cluster for item in repeated.items] == ["q1", "q2", "q1"]
    assert repeated.notes[0].endswith(": q3")
