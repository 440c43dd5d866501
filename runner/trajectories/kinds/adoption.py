"""Says whether an agent used the tool under test, as a tool of its own or as a shell command."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache

from runner.contract import ToolCall
from runner.trajectories.kinds.classifier import CallClassifier


def was_used(globs: Sequence[str], calls: Iterable[ToolCall]) -> bool:
    """A glob matches a tool's name, a program's name (`rg`), or a whole command (`git grep *`)."""
    return any(fnmatchcase(name, str(glob)) for call in calls for name in _names(call) for glob in globs)


def _names(call: ToolCall) -> Iterator[str]:
    yield call.name
    for path, *arguments in _classifier().shell_commands(call):
        program = path.rpartition("/")[2]
        yield program
        yield " ".join([program, *arguments])


@cache
def _classifier() -> CallClassifier:
    return CallClassifier()
