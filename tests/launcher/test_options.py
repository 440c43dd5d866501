"""Every option of every group composes, and its classes can be built."""

import os
from importlib.util import find_spec

import pytest

from runner.aliases import ALIASES
from runner.evaluation.episodes.timeline import EPISODE_SETTINGS
from runner.execution.settings import read_settings
from runner.launcher.grid import expand
from runner.launcher.options import GROUPS, find_options
from runner.launcher.overrides import parse_overrides
from runner.launcher.plan import Planner
from runner.targets import instantiate
from support import ROOT, jsonl, need, write

OPTIONS = [(path.parent.name, path.stem) for path in sorted((ROOT / "conf").glob("*/*.yaml"))]
# The settings that an option requires from the user.
REQUIRED = {
    "arm=claude_code": ["model.name=any"],
    "arm=codex": ["model.name=any"],
    "corpus=documents": ["corpus.path=."],
    "corpus=git": ["corpus.url=."],
    "corpus=local": ["corpus.path=."],
    "corpus=pypi": ["corpus.package=flask", "corpus.version=3.0"],
    "compress=command": ["compress.command=cat"],
    # Any program stands in for an outside compressor, which is not started.
    "compress=headroom": ["compress.python=cat"],
    "compress=llmlingua2": ["compress.python=cat"],
    "compress=lean_ctx": ["compress.program=cat"],
    "compress=rtk": ["compress.program=cat"],
    "task=labelled": ["task.path=q.jsonl"],
    "task=replay": ["task.path=generated"],
    "model=openai": ["model.name=small"],
    "model=anthropic": ["model.name=small"],
    "model=recorded": ["model.path=replies.jsonl"],
    "tokenizer=huggingface": ["tokenizer.path=tokenizer.json"],
}


def point(*overrides):
    options = find_options()
    (only,) = expand([parse_overrides(overrides, False, options)], options)
    return only


def class_config(group, config):
    """Returns the constructor's arguments: without the runner's own keys, and with a meter if needed."""
    arguments = {name: value for name, value in config.items() if name != "metered"}
    if group == "memory":
        return {name: value for name, value in arguments.items() if name not in EPISODE_SETTINGS}
    if group == "compress":
        return {name: value for name, value in arguments.items() if name != "kinds"}
    if config.get("metered") and group != "history":
        return arguments | {"meter": None}
    return arguments


def test_every_group_has_options():
    assert {group for group, _ in OPTIONS} == set(GROUPS)


@pytest.mark.parametrize(("group", "option"), OPTIONS)
def test_an_option_composes_and_its_classes_can_be_built(group, option, request):
    chosen = f"{group}={option}"
    write(".", {"replies.jsonl": jsonl({"role": "assistant", "content": "none"})})
    if chosen == "tokenizer=huggingface":
        need(find_spec("tokenizers"), "the neural extra")
        from tokenizers import Tokenizer, models

        Tokenizer(models.BPE()).save("tokenizer.json")
    elif group == "tokenizer" and option != "chars4":
        request.getfixturevalue("mirror")
    composed = point(chosen, *REQUIRED.get(chosen, ()))
    assert composed.choices[group] == option
    assert find_options()[group][option].about
    assert (read_settings(composed.config).cluster is not None) == (chosen == "launcher=dask")
    assert Planner([composed]).declarations[0].scorecard.gates

    parts = ("retriever", "render", "memory", "history", "tools") if group == "arm" else (group,)
    for part in parts:
        config = composed.config.get(part) or {}
        if "_target_" in config:
            built_class = type(instantiate(class_config(part, config)))
            assert f"{built_class.__module__}.{built_class.__name__}" == config["_target_"]


def test_a_copy_of_a_released_option_file_is_the_same_option():
    current = point("tokenizer=chars4", "arm=oracle", "task=fuzzy", "history=recall")
    for group in GROUPS:
        for path in (ROOT / "conf" / group).glob("*.yaml"):
            text = path.read_text()
            for old, new in ALIASES.items():
                text = text.replace(new, old)
            write(".", {os.path.join("conf", group, path.name): text})
    released = point("tokenizer=chars4", "arm=oracle", "task=fuzzy", "history=recall")
    assert released.is_oracle
    assert released.config == current.config


def test_a_package_line_is_read_after_a_document_marker():
    write(".", {"conf/task/mine.yaml": "---\n# @package _global_\n# About.\nk: 3\n"})
    option = find_options()["task"]["mine"]
    assert (option.package, option.about) == ("_global_", "About.")
