"""Says whether an agent used the tool under test, as a tool of its own or as a shell command."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from runner.contract import ToolCall
from runner.trajectories.kinds.classifier import built_in_classifier
from runner.trajectories.kinds.code_mode import nested_calls


def was_used(globs: Sequence[str], calls: Iterable[ToolCall]) -> bool:
    """A glob matches a tool's name, a program's name (`rg`), or a whole command (`git grep *`)."""
    names = (name for call in calls for made in (call, *nested_calls(call)) for name in _names(made))
    return any(fnmatchcase(name, str(glob)) for name in names for glob in globs)


def _names(call: ToolCall) -> Iterator[str]:
    yield call.name
    for path, *arguments in built_in_classifier().shell_commands(call):
        program = path.rpartition("/")[2]
        yield program
        yield " ".join([program, *arguments])
