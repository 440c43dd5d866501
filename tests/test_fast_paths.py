"""Each shortcut for speed gives exactly what the ordinary way does."""

import os
import random
import sys
from collections import Counter

import hydra
import pytest
from omegaconf import OmegaConf

from runner.adapters.retrievers.graph import parallel
from runner.adapters.retrievers.graph.parsing import parse
from runner.adapters.retrievers.lexical import count_terms
from runner.adapters.words import WORD, find_words, identifier_terms
from runner.corpora.toy import Toy
from runner.evaluation.gold import python_definitions
from runner.evaluation.scoring import layouts
from runner.io.digests import seeded_number, seeded_order
from runner.launcher.composition import hydra_session
from runner.launcher.options import GROUPS, find_options, reachable_options
from support import snapshot_of


def random_texts(pieces, count):
    generator = random.Random(0)
    return ["".join(generator.choices(pieces, k=generator.randrange(12))) for _ in range(count)]


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 1}, raising=False)


def test_words_are_those_of_the_pattern():
    for text in random_texts([*map(chr, range(128)), "é", "\xa0"], 3000):
        assert find_words(text) == WORD.findall(text)


@pytest.mark.parametrize("count", [0, 1, 200])
def test_term_counts_are_those_of_counting_each_text(count):
    texts = random_texts(["get", "User", "_", " ", " ", "2", "é", "漢字", "x"], count)
    expected = [
        Counter(term for word in WORD.findall(text) for term in identifier_terms(word)) for text in texts
    ]
    terms = count_terms(texts)
    assert list(terms.columns) == sorted(terms.columns)
    assert terms.matrix().toarray().tolist() == [[row[term] for term in terms.columns] for row in expected]
    assert terms.lengths.tolist() == [row.total() for row in expected]


def test_a_plain_text_is_split_as_any_other(monkeypatch):
    texts = random_texts(["\n", "\n", " ", "\t", "\r", "a", '"', "{", "[", ": ", "1]"], 3000)
    quickly = [layouts.split_lines(text, lambda line: False) for text in texts]
    monkeypatch.setattr(layouts, "_may_hold_json", lambda text: True)
    assert quickly == [layouts.split_lines(text, lambda line: False) for text in texts]


def test_a_seeded_order_follows_the_seeded_numbers():
    names = random_texts(["a", "b", ":", "é"], 300)
    assert seeded_order(names, 3, "x") == sorted(names, key=lambda name: (seeded_number(3, "x", name), name))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux parses on several cores")
def test_the_graph_finds_the_same_facts_on_several_cores(monkeypatch, two_cores):
    corpus = Toy().load().corpus
    monkeypatch.setattr(parallel, "_PARALLEL_FROM_CHARACTERS", 1)
    assert list(parallel.parse_all(corpus)) == list(map(parse, corpus))


def test_gold_is_the_same_on_several_cores(monkeypatch, two_cores):
    files = {f"m{n}.py": f"class A{n}:\n    def f(self): ...\n" if n % 7 else "def (" for n in range(35)}
    corpus = snapshot_of(files | {"notes.txt": "def g(): ..."}).corpus
    monkeypatch.setattr(python_definitions, "_PARALLEL_FROM_BYTES", 1)
    rows, unparsed = python_definitions._parse_on_cores(corpus)
    assert (len(rows), len(unparsed)) == (60, 5)
    assert (rows, unparsed) == python_definitions._parse_all(corpus)


def test_configs_are_those_that_hydra_composes():
    grids = [["arm=naive", "task=swe"], ["arm=naive", "render=anchors"], ["task=routing"], []]
    names = [override.partition("=")[2] for overrides in grids for override in overrides]
    with hydra_session(reachable_options(find_options(), names)) as composer:
        composed = [composer.compose(overrides) for overrides in grids]
        with hydra.initialize(version_base="1.3", config_path=None):
            for overrides, (config, choices) in zip(grids, composed, strict=True):
                whole = OmegaConf.to_container(hydra.compose("ctxbench", overrides, return_hydra_config=True))
                chosen = whole.pop("hydra")["runtime"]["choices"]
                assert repr(OmegaConf.to_container(config)) == repr(whole)
                assert choices == {group: chosen[group] for group in GROUPS}
