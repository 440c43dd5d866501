"""The checks that every retriever passes. For yours, put this in a file that pytest collects:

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

QUERIES = (
    *(
        "check_out",
        "compute due date",
        "LendignDesk",
        "how are fines worked out?",
        "Desk.check_out()",
        "quokka",
    ),
    *("", " ", "(*[\\", "-x $(true) ${y} 'z\"", "中文 é", "a\nb", "word " * 2000),
)
_QUOKKA = 'def feed_quokka(leaves):\n    """Feed the quokka."""\n    return leaves\n'
_ODD = {
    "_.py": "",
    "broken.py": "def (:\n",
    "deep.js": "(" * 5000,
    "wide.py": " " * 1_000_000,
    "sp ace/café.md": "İ\x0c<|endoftext|>",
    "last.go": "func f() {}",
    "zoo.py": _QUOKKA,
}


class RetrieverConformance:
    # False for a control that ignores the query.
    reads_the_query = True

    def build(self) -> Any:
        """A new retriever, with no index yet."""
        raise NotImplementedError("give your subclass a build() that returns a new retriever")

    def test_hits_are_few_enough_and_lie_in_the_corpus(self) -> None:
        corpus = _toy()
        with self._indexed(corpus) as (retriever, _):
            for query in QUERIES:
                for k in (1, 4, 1000):
                    found = retriever.search(query, k)
                    # A generator is read only as far as k, so only a finished list can be too long.
                    hits = found.hits if isinstance(found, Reply) else found
                    _require(
                        not isinstance(hits, list | tuple) or len(hits) <= k, f"over {k} hits for {query!r}"
                    )
                    _check(plain_reply(first_hits(k, found)), corpus, query)

    def test_it_finds_a_name_among_odd_files(self) -> None:
        corpus = _corpus(_ODD)
        with self._indexed(corpus) as (retriever, _):
            _answers(retriever, corpus)
            found = {hit.document for hit in first_hits(3, retriever.search("feed_quokka", 3)).hits}
        _require("zoo.py" in found or not self.reads_the_query, f"feed_quokka is in zoo.py, not in {found}")

    def test_a_corpus_with_next_to_nothing_does_no_harm(self) -> None:
        for files in ({"a.py": ""}, {"_": "\n"}, {"a.py": "x"}):
            with self._indexed(_corpus(files)) as (retriever, _):
                _answers(retriever, _corpus(files))

    def test_answers_do_not_depend_on_earlier_questions(self) -> None:
        corpus = _toy()
        with self._indexed(corpus) as (first, _), self._indexed(corpus) as (second, _):
            _same(_answers(first, corpus), _answers(second, corpus, -1), "a second build, asked in reverse,")

    def test_it_writes_nothing_into_the_working_folder(self) -> None:
        with TemporaryDirectory() as working, chdir(working), self._indexed(_toy()) as (retriever, _):
            _answers(retriever, _toy())
            _require(not os.listdir(), f"it wrote {os.listdir()} outside its folder")

    def test_a_loaded_index_answers_as_the_built_one(self) -> None:
        corpus = _toy()
        with self._indexed(corpus, "load") as (built, folder):
            expected = _answers(built, corpus)
            loaded = self.build()
            try:
                loaded.load(corpus, folder)
                _same(expected, _answers(loaded, corpus), "the loaded index")
            finally:
                _close(loaded)

    def test_an_updated_index_answers_as_a_rebuilt_one(self) -> None:
        before = _toy()
        files = {document.id: document.text for document in before}
        home = next(name for name, text in files.items() if "def check_out(" in text)
        steps = [
            files | {"zoo.py": _QUOKKA},
            files | {home: f"{_QUOKKA}\n\n{files[home]}"},
            {name: text for name, text in files.items() if name != home},
        ]
        with self._indexed(before, "update") as (updated, _):
            for after in map(_corpus, steps):
                _answers(updated, before)
                updated.update(after, changed_ids(before, after))
                if hasattr(updated, "settle"):
                    updated.settle()
                with self._indexed(after) as (rebuilt, _):
                    _same(_answers(rebuilt, after), _answers(updated, after), "the updated index")
                before = after

    @contextmanager
    def _indexed(self, corpus: Corpus, needed: str = "search") -> Iterator[tuple[Any, Path]]:
        retriever = self.build()
        if needed != "search" and not hasattr(retriever, needed):
            raise SkipTest(f"it has no {needed}(), which is optional")
        with TemporaryDirectory() as folder:
            try:
                retriever.index(corpus, Path(folder))
                yield retriever, Path(folder)
            finally:
                _close(retriever)


def _toy() -> Corpus:
    return Toy().load().corpus


def _corpus(files: Mapping[str, str]) -> Corpus:
    return Corpus(Document(name, text, language_of(name)) for name, text in files.items())


def _close(retriever: Any) -> None:
    if hasattr(retriever, "close"):
        retriever.close()


def _answers(retriever: Any, corpus: Corpus, direction: int = 1) -> dict[str, Reply]:
    """Checked replies to every query and, if it has related(), to every relation of a few functions."""
    replies = {
        query: plain_reply(first_hits(5, retriever.search(query, 5))) for query in QUERIES[::direction]
    }
    targets = [
        Hit(document.id, number, min(number + 5, len(document.lines)), line[4:].partition("(")[0])
        for document in corpus
        for number, line in enumerate(document.lines, 1)
        if line.startswith("def ") and hasattr(retriever, "related")
    ]
    for target in targets[:12][::direction]:
        for relation in get_args(Relation):
            found = first_hits(MAX_RELATED, retriever.related(target, relation))
            replies[f"{relation} of {target.symbol} in {target.document}"] = plain_reply(found)
    for query, reply in replies.items():
        _check(reply, corpus, query)
    return replies


def _check(reply: Reply, corpus: Corpus, query: str) -> None:
    _require(
        reply.status in ("ok", "empty", "unsupported"), f"{query[:60]!r} gave {reply.status}: {reply.reason}"
    )
    for hit in reply.hits:
        _require(hit.document in corpus, f"{query[:60]!r} gave {hit.document!r}, which is not in the corpus")
        lines = max(1, len(corpus[hit.document].lines))
        _require(
            (hit.start or 1) <= lines, f"{query[:60]!r} gave line {hit.start} of {hit.document}'s {lines}"
        )


def _same(expected: Mapping[str, Reply], found: Mapping[str, Reply], who: str) -> None:
    for query, reply in expected.items():
        _require(found[query] == reply, f"for {query[:60]!r}, {who} gave {found[query]} and not {reply}")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)
