"""Drives Hydra: composes a config from option files, applies overrides and resolves interpolations."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from runner.errors import InputError, unknown
from runner.execution.point import flatten
from runner.io.yaml_file import describe_wrong_value
from runner.launcher.options import GLOB_SETTINGS, GROUPS, Options, root_option
from runner.launcher.overrides import Axis
from runner.targets import with_current_names

_ROOT_CONFIG = "ctxbench"
_TASK_SOURCE = "task.source"
# The keys whose values name an option file.
OPTION_KEYS = (*GROUPS, _TASK_SOURCE)
_TYPE_NAMES = ((bool, "true or false"), (int | float, "a number"), (list, "a list"), (dict, "a mapping"))
# Settings that can be switched off with null.
_NULLABLE = {"task.cache_expiry", "budget", "timeout.query", "timeout.cell", "corpus.sha256"}


@dataclass(frozen=True)
class Composition:
    # The option chosen in each group.
    choices: dict[str, str]
    config: DictConfig
    # The config's values, by their dotted names.
    settings: dict[str, Any]


class Composer:
    """Takes the steps of `hydra.compose`, which spends most of its time on settings for Hydra's own jobs."""

    def __init__(self) -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(None)
        # Hydra would look for every option among its own files first.
        search_path.get_path()[:] = [entry for entry in search_path.get_path() if entry.provider != "hydra"]
        self._loader = ConfigLoaderImpl(search_path)
        self._repository = CachingConfigRepository(self._loader.repository)

    def compose(self, overrides: list[str]) -> tuple[DictConfig, dict[str, str]]:
        """Returns the config, and the option chosen in each group."""
        # Merging takes over the cached nodes, so no two configs may share them.
        self._repository.cache.clear()
        parsed = OverridesParser.create().parse_overrides(overrides)
        defaults = create_defaults_list(
            self._repository, _ROOT_CONFIG, parsed, prepend_hydra=False, skip_missing=False
        )
        config = self._loader._compose_config_from_defaults_list(defaults.defaults, self._repository)
        config.pop("hydra", None)
        OmegaConf.set_struct(config, True)
        choices: dict[str, Any] = defaults.overrides.known_choices
        return config, {group: choices[group] for group in GROUPS}


@contextmanager
def hydra_session(options: Options) -> Iterator[Composer]:
    """Hands Hydra the options that we have parsed, so that any encoding works and versions stay as typed."""
    store = ConfigStore.instance()
    original_repo = dict(store.repo)
    try:
        store.store(_ROOT_CONFIG, root_option().body)
        for group, group_options in options.items():
            store.repo.pop(group, None)
            for name, option in group_options.items():
                try:
                    store.store(name, option.body, group, option.package)
                except OmegaConfBaseException as error:
                    raise InputError(f"{option.path}: {_first_line(error)}") from error
        yield Composer()
    finally:
        store.repo = original_repo


def compose_options(composer: Composer, chosen: Mapping[str, Any], options: Options) -> Composition:
    """Composes the chosen options. An explore task inherits its source task's settings and default corpus."""
    composition = _compose(composer, chosen, options)
    if not str(composition.settings.get("task._target_")).endswith("tasks.explore.Explore"):
        return composition
    task = composition.choices["task"]
    source_task = str(chosen.get(_TASK_SOURCE, composition.settings.get(_TASK_SOURCE)))
    other_tasks = options["task"].keys() - {task}
    if source_task not in other_tasks:
        raise InputError(unknown(_TASK_SOURCE, source_task, other_tasks))

    source = _compose(composer, {**chosen, "task": source_task}, options)
    source_class = source.settings.get("task._target_")
    config = source.config
    with open_dict(config):
        config.task = OmegaConf.merge(config.task, composition.config.task, {"_source_": source_class})
    return Composition(source.choices | {"task": task}, config, _dotted_settings(config))


def _compose(composer: Composer, chosen: Mapping[str, Any], options: Options) -> Composition:
    overrides = [f"{key}='{value}'" for key, value in chosen.items() if key in GROUPS]
    try:
        config, choices = composer.compose(overrides)
    except (HydraException, OmegaConfBaseException, ValueError, RecursionError) as error:
        message = _first_line(error)
        if missing := re.search(r"Could not find '(\w+)/(.+)'", message):
            group, name = missing.groups()
            if group in options:
                message = unknown(group, name, options[group])
        raise InputError(f"cannot compose {' '.join(overrides)}: {message}") from error
    return Composition(choices, config, _dotted_settings(config))


def _dotted_settings(config: DictConfig) -> dict[str, Any]:
    return dict(flatten(OmegaConf.to_container(config), ""))


def apply_settings(composition: Composition, assignments: Sequence[tuple[Axis, Any]]) -> DictConfig:
    """Returns a copy of the config in which each axis has its assigned value."""
    config = copy.deepcopy(composition.config)
    for axis, value in assignments:
        if axis.key in GROUPS:
            continue
        _check_type(axis, value, composition.settings.get(axis.key))
        try:
            OmegaConf.update(config, axis.key, _escape_interpolations(value), force_add=axis.adds)
        except (OmegaConfBaseException, ValueError) as error:
            raise InputError(f"{axis.place}{axis.key}: {_first_line(error)}") from error
    return config


def _check_type(axis: Axis, value: Any, default: Any) -> None:
    """Checks that the value has the same type as the setting's default."""
    if axis.key.rpartition(".")[2] in GLOB_SETTINGS or (value is None and axis.key in _NULLABLE):
        return
    for expected_type, type_name in _TYPE_NAMES:
        if isinstance(default, expected_type):
            if not isinstance(value, expected_type) or isinstance(value, bool) != isinstance(default, bool):
                raise InputError(f"{axis.place}{axis.key} must be {type_name}, {describe_wrong_value(value)}")
            return
    if value is None and isinstance(default, str):
        raise InputError(f"{axis.place}{axis.key} needs a value")


def _escape_interpolations(value: Any) -> Any:
    """Escapes `${`, so that a user's value is taken as literal text."""
    if isinstance(value, list):
        return [_escape_interpolations(entry) for entry in value]
    if isinstance(value, dict):
        return {name: _escape_interpolations(entry) for name, entry in value.items()}
    if isinstance(value, str):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return value


def resolve_config(config: DictConfig, choices: Mapping[str, str]) -> Any:
    """Returns the config as plain dicts and lists, with its interpolations resolved."""
    try:
        return with_current_names(OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        group = str(error.full_key).partition(".")[0]
        raise InputError(f"{group}={choices.get(group)} needs {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
