"""The checks that every retriever must pass. To run them on yours, put this in a pytest file:

class TestMine(RetrieverConformance):
    def build(self):
        return Mine()
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args
from unittest import SkipTest

from runner.contract import Corpus, Document, Hit, Relation, Reply
from runner.corpora.languages import language_of
from runner.corpora.snapshot import changed_ids
from runner.corpora.toy import Toy
from runner.worker.replies import MAX_RELATED, first_hits, plain_reply

_ORDINARY_QUERIES = (
    "check_out",
    "compute due date",
    "LendignDesk",
    "how are fines worked out?",
    "Desk.check_out()",
    "quokka",
)
_ODD_QUERIES = ("", " ", "(*[\\", "-x $(true) ${y} 'z\"", "中文 é", "a\nb", "word " * 2000)
QUERIES = (*_ORDINARY_QUERIES, *_ODD_QUERIES)
_QUOKKA_SOURCE = 'def feed_quokka(leaves):\n    """Feed the quokka."""\n    return leaves\n'
_ODD_FILES = {
    "_.py": "",
    "broken.py": "def (:\n",
    "deep.js": "(" * 5000,
    "wide.py": " " * 1_000_000,
    "sp ace/café.md": "İ\x0c<|endoftext|>",
    "last.go": "func f() {}",
    "zoo.py": _QUOKKA_SOURCE,
}


class RetrieverConformance:
    # False for a control that ignores the query.
    reads_the_query = True

    def build(self) -> Any:
        """Returns a new retriever that has no index yet."""
        raise NotImplementedError("give your subclass a build() that returns a new retriever")

    def test_hits_are_few_enough_and_lie_in_the_corpus(self) -> None:
        corpus = _toy_corpus()
        with self._indexed(corpus) as (retriever, _):
            for query in QUERIES:
                for k in (1, 4, 1000):
                    result = retriever.search(query, k)
                    hits = result.hits if isinstance(result, Reply) else result
                    # Only k hits are read from a generator, so only a list or tuple can be too long.
                    if isinstance(hits, list | tuple):
                        _require(len(hits) <= k, f"over {k} hits for {query!r}; return at most k")
                    _check_reply(plain_reply(first_hits(k, result)), corpus, query)

    def test_it_finds_a_name_among_odd_files(self) -> None:
        corpus = _make_corpus(_ODD_FILES)
        with self._indexed(corpus) as (retriever, _):
            _checked_replies(retriever, corpus)
            documents = {hit.document for hit in first_hits(3, retriever.search("feed_quokka", 3)).hits}
        if self.reads_the_query:
            _require("zoo.py" in documents, f"feed_quokka is in zoo.py, but the search found {documents}")

    def test_a_corpus_with_next_to_nothing_does_no_harm(self) -> None:
        for files in ({"a.py": ""}, {"_": "\n"}, {"a.py": "x"}):
            with self._indexed(_make_corpus(files)) as (retriever, _):
                _checked_replies(retriever, _make_corpus(files))

    def test_answers_do_not_depend_on_earlier_questions(self) -> None:
        corpus = _toy_corpus()
        with self._indexed(corpus) as (first, _), self._indexed(corpus) as (second, _):
            expected = _checked_replies(first, corpus)
            actual = _checked_replies(second, corpus, reverse=True)
            _require_same_replies(expected, actual, "a second build, asked in reverse order,")

    def test_it_writes_nothing_into_the_working_folder(self) -> None:
        with TemporaryDirectory() as folder, chdir(folder), self._indexed(_toy_corpus()) as (retriever, _):
            _checked_replies(retriever, _toy_corpus())
            _require(not os.listdir(), f"the retriever wrote {os.listdir()} outside its folder")

    def test_a_loaded_index_answers_as_the_built_one(self) -> None:
        corpus = _toy_corpus()
        with self._indexed(corpus, "load") as (built, folder):
            expected = _checked_replies(built, corpus)
            loaded = self.build()
            try:
                loaded.load(corpus, folder)
                _require_same_replies(expected, _checked_replies(loaded, corpus), "the loaded index")
            finally:
                _close(loaded)

    def test_an_updated_index_answers_as_a_rebuilt_one(self) -> None:
        before = _toy_corpus()
        files = {document.id: document.text for document in before}
        target_file = next(name for name, text in files.items() if "def check_out(" in text)
        revisions = [
            files | {"zoo.py": _QUOKKA_SOURCE},
            files | {target_file: f"{_QUOKKA_SOURCE}\n\n{files[target_file]}"},
            {name: text for name, text in files.items() if name != target_file},
        ]
        with self._indexed(before, "update") as (updated, _):
            for after in map(_make_corpus, revisions):
                _checked_replies(updated, before)
                updated.update(after, changed_ids(before, after))
                if hasattr(updated, "settle"):
                    updated.settle()
                with self._indexed(after) as (rebuilt, _):
                    expected = _checked_replies(rebuilt, after)
                    _require_same_replies(expected, _checked_replies(updated, after), "the updated index")
                before = after

    @contextmanager
    def _indexed(self, corpus: Corpus, required_method: str = "search") -> Iterator[tuple[Any, Path]]:
        retriever = self.build()
        if required_method != "search" and not hasattr(retriever, required_method):
            raise SkipTest(f"the retriever has no {required_method}(), which is optional")
        with TemporaryDirectory() as folder:
            try:
                retriever.index(corpus, Path(folder))
                yield retriever, Path(folder)
            finally:
                _close(retriever)


def _toy_corpus() -> Corpus:
    return Toy().load().corpus


def _make_corpus(files: Mapping[str, str]) -> Corpus:
    return Corpus(Document(name, text, language_of(name)) for name, text in files.items())


def _close(retriever: Any) -> None:
    if hasattr(retriever, "close"):
        retriever.close()


def _checked_replies(retriever: Any, corpus: Corpus, reverse: bool = False) -> dict[str, Reply]:
    """Runs every query and, if there is a related(), every relation of a few functions. Checks each reply."""
    step = -1 if reverse else 1
    replies = {query: plain_reply(first_hits(5, retriever.search(query, 5))) for query in QUERIES[::step]}
    if hasattr(retriever, "related"):
        targets = _function_hits(corpus)[:12]
        for target in targets[::step]:
            for relation in get_args(Relation):
                reply = first_hits(MAX_RELATED, retriever.related(target, relation))
                replies[f"{relation} of {target.symbol} in {target.document}"] = plain_reply(reply)
    for query, reply in replies.items():
        _check_reply(reply, corpus, query)
    return replies


def _function_hits(corpus: Corpus) -> list[Hit]:
    """Returns a hit on the first lines of each top-level Python function."""
    hits = []
    for document in corpus:
        for number, line in enumerate(document.lines, 1):
            if line.startswith("def "):
                name = line.removeprefix("def ").partition("(")[0]
                hits.append(Hit(document.id, number, min(number + 5, len(document.lines)), name))
    return hits


def _check_reply(reply: Reply, corpus: Corpus, query: str) -> None:
    label = repr(query[:60])
    _require(reply.status in ("ok", "empty", "unsupported"), f"{label} gave {reply.status}: {reply.reason}")
    for hit in reply.hits:
        _require(hit.document in corpus, f"{label} gave {hit.document!r}, which is not in the corpus")
        last_line = max(1, len(corpus[hit.document].lines))
        _require(
            (hit.start or 1) <= last_line,
            f"{label} gave line {hit.start} of {hit.document}, which ends at line {last_line}",
        )


def _require_same_replies(expected: Mapping[str, Reply], actual: Mapping[str, Reply], subject: str) -> None:
    for query, reply in expected.items():
        _require(
            actual[query] == reply, f"for {query[:60]!r}, {subject} gave {actual[query]} instead of {reply}"
        )


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise AssertionError(message)
