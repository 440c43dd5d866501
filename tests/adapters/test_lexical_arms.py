import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from runner.adapters.passages import passage_spans
from runner.adapters.retrievers.fusion import fuse_rankings
from runner.adapters.retrievers.fuzzy import Fuzzy
from runner.adapters.retrievers.grep import Grep
from runner.adapters.retrievers.hybrid.retriever import Hybrid
from runner.adapters.retrievers.lexical import Bm25Index
from runner.adapters.retrievers.lsa import Lsa
from runner.adapters.retrievers.postings import Bm25Scorer, Postings
from runner.adapters.retrievers.repomap import Repomap
from runner.adapters.retrievers.tfidf import Tfidf
from runner.contract import Hit
from runner.corpora.toy import Toy
from support import snapshot_of


def indexed(retriever, files, folder):
    retriever.index(snapshot_of(files).corpus, folder)
    return retriever


def ranked(retriever, query):
    return [hit.document for hit in retriever.search(query, 10)]


def test_tfidf_ranks_as_scikit_learn_does(tmp_path):
    files = {
        "k": "red fish blue fish",
        "l": "red car",
        "m": "green tree fish old tree",
        "n": "car car red red",
    }
    vectoriser = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+")
    matrix = vectoriser.fit_transform(f"{name} {text}" for name, text in files.items())
    scores = (matrix @ vectoriser.transform(["red fish"]).T).toarray().ravel()
    assert ranked(indexed(Tfidf(), files, tmp_path), "red fish") == [[*files][n] for n in np.argsort(-scores)]


def test_lsa_finds_a_document_through_the_words_that_it_shares_with_others(tmp_path):
    files = {"a": "car engine", "b": "automobile engine", "c": "fish river", "d": "trout river"}
    assert sorted(ranked(indexed(Lsa(dimensions=2), files, tmp_path), "car")) == ["a", "b"]


def test_fuzzy_tolerates_a_typo_in_a_name_or_a_word(tmp_path):
    fuzzy = indexed(
        Fuzzy(), {"a.py": "x = 1\ndef load_user(): ...\n", "b.md": "the signature is checked"}, tmp_path
    )
    assert fuzzy.search("laod_user", 1) == [Hit("a.py", 2, 2, "load_user", "name")]
    assert ranked(fuzzy, "signatuer") == ["b.md"]


def test_the_repomap_shows_what_matching_files_use_and_no_bodies(tmp_path):
    files = {
        "a.py": "from b import Zz\ndef refund():\n    Zz().go()\n",
        "b.py": "class Zz:\n    def go(self):\n        secret = 1\n",
        "c.py": "def other(): ...\n",
    }
    text = indexed(Repomap(), files, tmp_path).search("refund", 10).text
    assert text == "a.py\n2: def refund():\nb.py\n1: class Zz:\n2:     def go(self):\n"


def test_both_bm25_indexes_agree():
    corpus = Toy().load().corpus
    fixed = Bm25Index([document.text for document in corpus])
    live = Postings(corpus, lambda document: [document.text])
    rows, counts = live.lookup("loan")
    weights = Bm25Scorer(live.lengths, live.is_live).weights(rows, counts)
    assert len(rows) > 3
    assert weights == pytest.approx(fixed.scores(fixed.query_weights("loan"))[rows], rel=1e-5)


def test_fusion_gives_ties_one_rank_and_ignores_zero_scores():
    scores = fuse_rankings([(1, np.array([5.0, 5, 1, 0])), (2, np.array([0.0, 0, 9, 0]))], 4)
    assert list(scores) == pytest.approx([1 / 10, 1 / 10, 1 / 12 + 2 / 10, 0])


def test_passages_cover_each_line_once():
    for document in Toy().load().corpus:
        lines = [n for first, last in passage_spans(document, 7) for n in range(first, last + 1)]
        assert lines == list(range(1, len(document.lines) + 1))


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("signing cookies", "app/one.py"),
        ('it signs cookies\nFile "C:\\lib\\app\\two.py", line 3', "app/two.py"),
        ("it signs cookies\nsee app.two.other", "app/two.py"),
        ("check_cookie", "tests/test_one.py"),
    ],
)
def test_the_hybrids_signals(query, first, tmp_path):
    text = "# sign a cookie\n"
    files = {
        "app/one.py": text,
        "app/two.py": text,
        "tests/test_one.py": text * 2 + "def check_cookie(): ...\n",
    }
    assert ranked(indexed(Hybrid(), files, tmp_path), query)[0] == first


def test_grep_follows_calls_by_name(tmp_path):
    files = {"a.py": "def a():\n    b()\ndef b():\n    # a()\n    data()\ndef c():\n    a()\n"}
    grep = indexed(Grep(), files, tmp_path)
    assert [hit.start for hit in grep.related(Hit("a.py", 3, 5, "b"), "callers")] == [2]
    assert [hit.start for hit in grep.related(Hit("a.py", 3, 5, "b"), "impact")] == [2, 7]
    assert [hit.symbol for hit in grep.related(Hit("a.py", 1, 2, "a"), "callees")] == ["b"]
