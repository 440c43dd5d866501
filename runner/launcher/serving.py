"""Checks the settings of the `serve` command, and starts the arm that they describe. Nothing is stored."""

import json
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from runner.corpora.local import Local
from runner.corpora.snapshot import Snapshot
from runner.errors import CallFailed, InputError
from runner.execution.point import Point
from runner.execution.serving.live_arm import LiveArm
from runner.execution.serving.tools import ServedTools
from runner.execution.settings import read_settings
from runner.io.code_hash import measuring_code
from runner.io.digests import value_digest
from runner.io.text import read_text
from runner.launcher.fingerprint import code_digests
from runner.launcher.grid import expand
from runner.launcher.inputs import build_component
from runner.launcher.options import GROUPS, Options, find_options, is_outside_tool
from runner.launcher.overrides import parse_overrides
from runner.launcher.preflight import check_adapter_settings
from runner.targets import is_metered, search_working_folder_last

log = logging.getLogger(__name__)

_SERVED_SETTINGS = ("arm", "retriever", "render", "corpus", "tokenizer", "k", "budget", "timeout.query")


def served_point(overrides: Sequence[str]) -> Point:
    # This is how Hydra writes a null budget into the command line of arm=ctxbench_serve.
    overrides = ["budget=null" if override == "budget=None" else override for override in overrides]
    options = _options_for(overrides)
    axes = parse_overrides(overrides, True, options)
    for axis in axes:
        if len(axis.values) > 1:
            raise InputError(f"{axis.key} has several values, but serve runs one arm; give one")
    (point,) = expand([axes], options)
    for axis in axes:
        if axis.key not in _SERVED_SETTINGS and axis.key.partition(".")[0] not in _SERVED_SETTINGS:
            raise InputError(f"{axis.key} has no effect on serve, which takes {', '.join(_SERVED_SETTINGS)}")
    if problem := _reason_not_to_serve(point):
        key = "retriever" if "retriever" in point.overrides else "arm"
        raise InputError(
            f"{key}={point.choices[key]} cannot be served: {problem}; try arm=graph or arm=hybrid"
        )
    for slot in ("memory", "history", "compress"):
        if point.has_class(slot):
            log.warning("only the arm's retriever and renderer are served, and not its %s", slot)
    return point


def with_saved_settings(point: Point, path: Path) -> Point:
    """Takes the arm that a cell has saved for its outside agent, and goes to the folder of that sweep."""
    try:
        saved = json.loads(read_text(path))
        os.chdir(saved["folder"])
        config = point.config | saved["config"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a file of settings that a sweep wrote") from error
    search_working_folder_last()
    return replace(point, config=config)


def served_version(point: Point) -> str:
    """The release, and a digest of all that decides the arm's replies."""
    arm = {slot: point.config[slot] for slot in ("retriever", "render")}
    return f"{version('ctxbench')}+{value_digest([arm, code_digests(arm), measuring_code()])[:12]}"


@contextmanager
def started_tools(point: Point, stop: threading.Event, cuts_replies: bool) -> Iterator[ServedTools]:
    settings = read_settings(point.config)
    if not cuts_replies:
        # The arm's config keeps the budget, since a retriever may plan how to spend it.
        settings = replace(settings, budget=None)
    read_corpus = _corpus_reader(point)
    check_adapter_settings([point])
    with (
        tempfile.TemporaryDirectory(prefix="ctxbench-", ignore_cleanup_errors=True) as scratch,
        closing(LiveArm(point.config, read_corpus, Path(scratch), stop)) as arm,
    ):
        try:
            tools = ServedTools(arm, settings, partial(build_component, "tokenizer", point))
        except CallFailed as failure:
            raise InputError(f"arm={point.choices['arm']} could not start: {failure}") from failure
        yield tools


def _options_for(overrides: Sequence[str]) -> Options:
    """An agent starts its servers inside the project, whose ./conf may have nothing to do with ctxbench."""
    built_in = find_options(with_users=False)
    chosen = (override.lstrip("+").partition("=") for override in overrides)
    if all(name in built_in[group] for group, _, name in chosen if group in GROUPS):
        return built_in
    return find_options()


def _reason_not_to_serve(point: Point) -> str | None:
    retriever = point.config.get("retriever") or {}
    if point.is_oracle:
        return "the oracle needs the gold of a task"
    if is_outside_tool(retriever):
        return "it is an outside tool, which an agent can be given directly"
    if point.choices["retriever"] == "none" or not point.has_class("retriever"):
        return "it has no retriever"
    if is_metered(retriever) or is_metered(point.config.get("render")):
        return "it calls a model, and serve has no spending cap"
    return None


def _corpus_reader(point: Point) -> Callable[[], Snapshot]:
    """A folder is read again for each call. Any other corpus never changes."""
    source = build_component("corpus", point)
    return source.reader().read if isinstance(source, Local) else cache(source.load)
