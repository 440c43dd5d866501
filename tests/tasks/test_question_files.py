import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from runner.corpora.documents import Documents
from runner.corpora.local import Local
from runner.errors import InputError
from runner.evaluation.items import Gold, Item
from runner.tasks.labelled import Labelled
from support import dataset, jsonl, snapshot_of, write

QUERY = 'café, "quoted"; and\ntwo lines'
EXPECTED = [
    Item("1.10", QUERY, (Gold("src/a.py", 1, 2), Gold("b c.py")), "x", {"kind": "intent"}),
    Item("q2", "no", (Gold("b c.py"),), "q2", {}),
]
RECORDS = [
    {
        "id": "1.10",
        "query": QUERY,
        "gold": ["src/a.py:1-2", "b c.py"],
        "cluster": "x",
        "tags": {"kind": "intent"},
    },
    {"query": "no", "gold": "b c.py"},
]
ROWS = [["1.10", QUERY, "src/a.py:1-2 | b c.py", "x", "intent"], ["", "no", "b c.py", "", ""]]
HEADER = ["id", "query", "gold", "cluster", "kind"]


def to_csv(rows, **options):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **options).writerows(rows)
    return out.getvalue()


def read(name, content, **settings):
    write(".", {"repo/src/a.py": "one\ntwo\n", "repo/b c.py": "", name: content})
    return list(Labelled(name, **settings).questions(Local("repo").load(), 0).items)


FILES = {
    "q.jsonl": jsonl(*RECORDS),
    "pretty.jsonl": "\n\n".join(json.dumps(record, indent=1, ensure_ascii=False) for record in RECORDS),
    "q.json": json.dumps(RECORDS, ensure_ascii=False),
    "wrapped.json": json.dumps({"name": "mine", "queries": RECORDS}),
    "q.yaml": yaml.safe_dump(RECORDS, allow_unicode=True).replace("'1.10'", "1.10").replace("'no'", "no"),
    "q.csv": to_csv([HEADER, *ROWS]),
    "semicolons.csv": "sep=;\n" + to_csv([HEADER, *ROWS], delimiter=";"),
    "tabs.txt": to_csv([HEADER, *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "header.CSV": to_csv([[f" {name.title()} " for name in HEADER] + [""], *([*row, ""] for row in ROWS)]),
    "title.csv": to_csv(
        [["Our gold; one query a row", ""], [], HEADER, [""] * 5, ROWS[0], [], HEADER, ROWS[1][:3]]
    ),
    "tags.csv": to_csv([[*HEADER[:4], "tags"], [*ROWS[0][:4], "kind=intent"], ROWS[1]]),
    "pasted.csv": to_csv([HEADER, *ROWS]).replace("two lines", "two\xa0lines"),
    "windows.csv": to_csv([HEADER, *ROWS]).replace("src/a.py", "C:\\Users\\me\\repo\\src\\a.py"),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_every_way_of_saving_gives_the_same_items(name, encoding, newline):
    assert read(name, FILES[name].replace("\n", newline).encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "title\nquery,gold\n\nwhere, and why,b c.py\n", "q.csv, row 4: more cells"),
        (
            "q.csv",
            'query,gold\n"a\nb",b c.py\n"open,b c.py\nc,b c.py\n',
            "q.csv, row 3: a quote is not closed",
        ),
        ("q.csv", "query,gold\nunlabelled,\n", "q.csv, row 2: item 'q1' has no 'gold'"),
        ("q.csv", "question,answer\n", "q.csv, row 1: no header with the columns query and gold"),
        ("q.csv", "query,gold,Gold\n", "q.csv, row 1: two columns are named 'gold'"),
        ("q.csv", "query,gold\na,/else/where/src/a.py\n", "row 2: .*add task.root=/else/where"),
        (
            "q.jsonl",
            '{"query": "a", "gold": []}\n{"query": "b"\n{"query": "c"}\n',
            "q.jsonl, line 2: not valid JSON",
        ),
        ("q.jsonl", '{"query": "a", "gold": [], "gold": ["b c.py"]}', "'gold' is given twice"),
        ("q.json", '[{"query": "a", "gold": []}, 7]', "q.json, entry 2: expected an object"),
        (
            "q.yaml",
            "- query: a\n  gold: []\n- query: b\n  gold: [a.py]\n",
            "q.yaml, line 3: .*did you mean 'src/a.py'",
        ),
        ("q.csv", "gold,query,,\nb c.py,where, exactly\n", "row 2: more cells"),
        ("q.json", '{"query": "a", "gold": {"path": "src/a.py", "end": 2}}', "did you mean 'end_line'"),
        ("q.json", '{"query": "a", "gold": {"path": "src/a.py", "end_line": 2}}', "whole number"),
        ("q.xlsx", b"PK\3\4", "save the sheet as CSV"),
        ("q.jsonl", "\n", "no questions"),
    ],
)
def test_the_error_for_a_bad_file_gives_the_location_and_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_a_short_cp1251_sheet_is_read_with_one_warning(cli):
    docstrings = {"a": "вывод отчёта", "b": "сохранение настроек", "z": "где проверяется пароль"}
    for name, docstring in docstrings.items():
        write("src", {f"{name}.py": f'def f_{name}(p):\n    """{docstring}"""\n    return p\n'})
    write(".", {"questions.csv": f"query,gold\r\n{docstrings['z']},z.py\r\n".encode("cp1251")})
    result = cli.sweep("task=labelled", "task.path=questions.csv", "corpus=local", "corpus.path=src")
    assert cli.column("SELECT acc_at_1 FROM results") == [1.0]
    assert result.err.count("questions.csv is not UTF-8 and was read as cp1251") == 1


def test_mixed_encodings_get_a_warning(cli):
    content = "query,gold\né,a.py\n".encode() + b"caf\xe9,a.py\n"
    write(".", {"src/a.py": "pass\n", "q.csv": content})
    result = cli.sweep("task=labelled", "task.path=q.csv", "corpus=local", "corpus.path=src")
    assert "q.csv is not UTF-8" in result.err


def test_task_root_names_the_folder_that_corresponds_to_the_corpus_root():
    assert read("q.csv", "query,gold\na,D:\\old\\src\\a.py\n", root="d:\\old\\")[0].gold == (
        Gold("src/a.py"),
    )


@pytest.mark.parametrize(
    "topics",
    [
        "<top>\n<num> Number: 051\n<title> Topic: salt &amp;\n pepper\n<desc> Description:\nlonger\n</top>\n",
        '<topics><topic number="51"><query>salt &amp; pepper</query></topic></topics>',
        "51\tsalt & pepper\n52\tnever judged\n",
        jsonl({"_id": 51, "text": "salt & pepper"}),
    ],
)
def test_trec_qrels_with_topics(topics):
    write(".", {"set/topics.txt": topics})
    expected = [Item("51", "salt & pepper", (Gold("src/a.py", grade=2), Gold("b c.py")), "51")]
    assert read("set/qrels.txt", "51 0 src/a.py 2\n51 0 b%20c.py 1\n51 0 elsewhere 0\n") == expected
    for task in (Labelled("set"), Labelled("set/qrels.txt", "set/topics.txt")):
        assert task.questions(Local("repo").load(), 0).items == expected


def test_lines_in_columns_of_their_own():
    assert read("q.csv", ",query,gold,Start_Line,End_Line\n0,a,src/a.py,1,2\n")[0].gold == (
        Gold("src/a.py", 1, 2),
    )


def test_a_trec_title_may_hold_angle_brackets_and_extra_columns_are_refused():
    write(
        ".", {"topics": "<top><num>1\n<title> is x < 3 in List<int>\n<desc>more</top>", "wide": "1\ta\tb\n"}
    )
    assert read("qrels", "1 0 src/a.py 1\n", topics="topics")[0].query == "is x < 3 in List<int>"
    with pytest.raises(InputError, match="wide, line 1: expected an id and a query"):
        read("qrels", "1 0 src/a.py 1\n", topics="wide")


def test_a_beir_folder():
    files = {
        "corpus.jsonl": jsonl(
            {"_id": "d1", "title": "Tides", "text": "They rise."}, {"_id": "d2", "title": "", "text": "x"}
        ),
        "queries.jsonl": jsonl({"_id": "1", "text": "tides"}, {"_id": "2", "text": "for training"}),
        "qrels/test.tsv": "query-id\tcorpus-id\tscore\n1\td1\t2\n1\td2\t0\n",
        "qrels/train.tsv": "query-id\tcorpus-id\tscore\n2\td2\t1\n3\td2\t1\n",
    }
    snapshot = Documents(str(write("beir", files))).load()
    assert snapshot.corpus["d1"].text == "Tides\nThey rise."
    assert Labelled("beir").questions(snapshot, 0).items == [Item("1", "tides", (Gold("d1", grade=2),), "1")]
    with pytest.raises(InputError, match=r"train\.tsv, row 3: unknown topic"):
        Labelled("beir", split="train").questions(snapshot, 0)


def test_sembles_annotations():
    relevant = [{"path": "src/a.py", "start_line": 1, "end_line": 2}]
    content = json.dumps(
        [{"query": "a", "relevant": relevant, "secondary": ["b c.py"], "category": "symbol"}]
    )
    assert read("q.json", content) == [
        Item("q1", "a", (Gold("src/a.py", 1, 2),), "q1", {"category": "symbol"})
    ]


@pytest.mark.parametrize("name", ["flask", "click", "express", "gin"])
def test_sembles_real_files(name):
    path = dataset(f"semble/{name}.json")
    entries = json.loads(path.read_text())
    gold_paths = [
        {gold if isinstance(gold, str) else gold["path"] for gold in entry["relevant"]} for entry in entries
    ]
    snapshot = snapshot_of(dict.fromkeys(set().union(*gold_paths), "line\n" * 5000))
    assert [set(item.qrels) for item in Labelled(str(path)).questions(snapshot, 0).items] == gold_paths


FRAGMENTS = [
    "query",
    "gold",
    "tags",
    "b c.py",
    ",",
    ";",
    "\t",
    "\n",
    '"',
    "{",
    "}",
    "[",
    "]",
    ": ",
    "- ",
    "0",
    " ",
    "<top>",
]


@given(
    st.sampled_from(["q.csv", "q.json", "q.yaml", "qrels"]),
    st.booleans(),
    st.lists(st.sampled_from(FRAGMENTS), max_size=14),
)
def test_any_file_is_read_or_refused(name, with_header, parts):
    header = "query,gold,tags\n" if with_header else ""
    content = header + "".join(parts)
    Path("topics").write_text(content)
    with suppress(InputError):
        assert all(item.query for item in read(name, content, topics="topics" if name == "qrels" else None))


@pytest.mark.parametrize(
    ("start", "end"), [("Start Line", "End Line"), ("startLine", "end-line"), ("First line", "Last line")]
)
def test_the_fields_for_lines_may_be_spelled_as_words(start, end):
    span = {start: 1, end: 2}
    for name, content in {
        "q.csv": f"query,gold,{start},{end}\na,src/a.py,1,2\n",
        "beside.json": json.dumps({"query": "a", "gold": "src/a.py", **span}),
        "inside.json": json.dumps({"query": "a", "gold": [{"path": "src/a.py", **span}]}),
    }.items():
        assert read(name, content) == [Item("q1", "a", (Gold("src/a.py", 1, 2),), "q1")]
    with pytest.raises(InputError, match="start_line is given twice"):
        read("q.csv", f"query,gold,start_line,{start}\na,src/a.py,1,2\n")


def test_a_short_file_in_windows_1251_is_read_with_a_warning(caplog):
    query = "где проверяется пароль"
    assert read("ru.csv", f"query,gold\n{query},src/a.py\n".encode("cp1251"))[0].query == query
    assert "cp1251" in caplog.text


def write_beir(documents, queries, judgments):
    files = {
        "corpus.jsonl": jsonl(*({"_id": name, "text": text} for name, text in documents.items())),
        "queries.jsonl": jsonl(*({"_id": name, "text": text} for name, text in queries.items())),
        "qrels/test.tsv": "".join(f"{query}\t{document}\t1\n" for query, document in judgments),
    }
    return Documents(str(write("beir", files))).load()


def test_a_beir_query_does_not_find_itself_unless_it_is_its_own_gold(cli):
    queries = {"q1": "cities should ban cars", "q2": "tax fuel"}
    write_beir(queries | {"d1": "a ban on cars hurts shops"}, queries, [("q1", "d1"), ("q2", "q2")])
    cli.sweep("corpus=documents", "corpus.path=beir", "task=labelled", "task.path=beir", "arm=bm25", "k=1")
    assert cli.column("SELECT ndcg_at_10 FROM results") == [1, 1]


def test_a_collection_that_judges_missing_documents_runs_with_a_count(caplog):
    queries = {"q1": "ban cars", "q2": "tax fuel"}
    snapshot = write_beir({"d1": "cars"}, queries, [("q1", "d1"), ("q1", "d2"), ("q2", "d3")])
    dataset = Labelled("beir").questions(snapshot, 0)
    assert [(item.id, item.qrels) for item in dataset.items] == [("q1", {"d1": 1})]
    assert "lacks them: 2, such as 'd2' for query 'q1'" in dataset.notes[0]
    assert dataset.notes[0].endswith("no other: 1")
    assert dataset.notes[0] in caplog.text
    with pytest.raises(InputError, match="'d1' is not in the corpus"):
        Labelled("beir").questions(write_beir({"other": "x"}, queries, [("q1", "d1")]), 0)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (",2", "row 2: .*start_line is empty"),
        ("n/a,2", "row 2: .*start_line must be a whole number, 1 or more, not 'n/a'"),
        ("1,0", "row 2: .*end_line must be a whole number"),
    ],
)
def test_a_bad_line_number_names_its_column(cells, message):
    with pytest.raises(InputError, match=message):
        read("q.csv", f"query,gold,Start Line,End Line\na,src/a.py,{cells}\n")


@pytest.mark.parametrize(
    ("qrels", "topics"),
    [
        ('"query-id"\t"corpus-id"\t"score"\n"1"\t"b c.py"\t"2"\n', '"1"\t"say ""hi"", twice"\n'),
        ("Our labels\n\nScore;Corpus-ID;Query-ID;Note\n2;b c.py;1;ok\n", None),
        ("query-id,corpus-id,score\n1,b c.py,2E+00\n", '1,"say ""hi"", twice"\n'),
        ("query-id corpus-id score\n1 b%20c.py 2.000\n", '1\t"say ""hi"", twice"\n'),
    ],
)
def test_qrels_and_topics_as_a_spreadsheet_saves_them(qrels, topics):
    name = "topics.txt" if topics else "topics.json"
    write(".", {name: topics or json.dumps([{"_id": "1", "text": 'say "hi", twice'}])})
    expected = Item("1", 'say "hi", twice', (Gold("b c.py", grade=2),), "1")
    assert read("qrels.tsv", qrels, topics=name) == [expected]


def test_a_topic_keeps_the_quotes_that_are_part_of_it():
    write(".", {"topics": '1\t"exact phrase"\n2\t"this" or that\n'})
    items = read("qrels", "1 0 src/a.py 1\n2 0 src/a.py 1\n", topics="topics")
    assert [item.query for item in items] == ['"exact phrase"', '"this" or that']


def test_a_blank_topic_id_is_not_taken_from_the_query():
    write(".", {"topics": "1\tone\n\t2 or more\n"})
    with pytest.raises(InputError, match=r"topics, line 2: .*the id is blank"):
        read("qrels", "2 0 src/a.py 1\n", topics="topics")
