"""Classifies a shell script by the command that produced its output."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import dropwhile

from runner.trajectories.kinds.rules import KindRules
from runner.trajectories.kinds.shell_parser import ShellCommand, parse_pipelines, without_heredocs
from runner.trajectories.kinds.targets import patched_file, show_command

LOOKUP_KINDS = ("read", "search", "list")

# Where a script has several commands, the earliest kind here wins, since it tends to print the most.
_PRECEDENCE = ("test", "subagent", "mcp", "web", "run", "search", "read", "list", "edit", "other")
_QUIET_KINDS = {"quiet": "run", "quiet_edit": "edit"}
_MAX_WRAPPERS = 8
_CACHED_SCRIPTS = 8192

_SHELLS = {"bash", "sh", "zsh", "dash"}
_SHELL_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")
# The first operand of these programs is a script, and the files come after it.
_SCRIPT_FIRST = {"sed", "awk", "gawk", "perl", "jq", "yq"}
_DESTINATION_LAST = {"cp", "mv", "ln"}
# SWE-agent's editing commands, which are followed by the new text rather than by shell syntax.
_EDIT_WITH_TEXT = re.compile(r"\s*(edit|insert)\s")
# Assignments, and numbers such as the limit in `timeout 60`.
_BEFORE_PROGRAM = re.compile(r"\w+\+?=|[\d.]*\d[smhd]?$")
_NOT_A_PATH = re.compile(r"[\d:,]+$|\{\}$|.*\n")


@dataclass(frozen=True)
class ShellStep:
    """What a command, a pipeline or a whole script does."""

    kind: str
    # The command as it can be shown, and the file that it reads or edits, if known.
    text: str = ""
    path: str = ""
    is_quiet: bool = False
    # True under xargs, which gives the command its input as arguments instead of as text to filter.
    takes_arguments: bool = False


class ShellClassifier:
    def __init__(self, rules: KindRules) -> None:
        self._rules = rules
        self._cached_script = lru_cache(_CACHED_SCRIPTS)(self._script)

    def classify(self, script: str) -> tuple[str, str]:
        """Returns the kind and the target, which is not yet masked or shortened."""
        if edit := _EDIT_WITH_TEXT.match(script):
            script = edit[1]
        step = self._cached_script(without_heredocs(script), 0)
        if step.kind == "edit":
            return step.kind, step.path or patched_file(script) or step.text
        return step.kind, (step.path or step.text) if step.kind == "read" else step.text

    def commands(self, script: str, depth: int = 0) -> Iterator[list[str]]:
        """Yields the words of each command. `timeout 9 rg x` yields both itself and `rg x`."""
        for pipeline in parse_pipelines(without_heredocs(script)):
            for command in pipeline:
                yield from self._unwrapped(command.words, depth)

    def _unwrapped(self, words: list[str], depth: int) -> Iterator[list[str]]:
        words = list(dropwhile(_BEFORE_PROGRAM.match, words))
        if not words or depth > _MAX_WRAPPERS:
            return
        yield words
        role, operands = self._rules.for_command(words)
        if role != "wrapper" or not operands:
            return
        if _runs_script(words, operands[0]):
            yield from self.commands(words[operands[0]], depth + 1)
        else:
            yield from self._unwrapped(words[operands[0] :], depth + 1)

    def _script(self, script: str, depth: int) -> ShellStep:
        steps = [self._pipeline(commands, depth) for commands in parse_pipelines(script)]
        if all(step.is_quiet for step in steps):
            # In `mkdir d && cp f d/f` or `cd d && pwd`, the first command only prepares for the last.
            steps.reverse()
        return min(steps, key=_rank, default=ShellStep("run", is_quiet=True))

    def _pipeline(self, commands: list[ShellCommand], depth: int) -> ShellStep:
        step = self._command(commands[0], depth)
        for command in commands[1:]:
            step = _pipe(step, self._command(command, depth))
        # A program whose output goes to a log is still a run or a test, but `cat a > b` only writes a file.
        output_file = commands[-1].output_file
        if output_file and (step.is_quiet or step.kind in LOOKUP_KINDS):
            return ShellStep("edit", path=output_file)
        return step

    def _command(self, command: ShellCommand, depth: int) -> ShellStep:
        step = self._program(command.words, depth)
        if step.kind == "read" and not step.path and command.has_inline_input:
            # `cat <<EOF` reads no file: it prints its text, as echo does.
            return ShellStep("run", command.words[0], is_quiet=True)
        text = step.text or show_command(command, has_patterns=step.kind in ("search", "list"))
        path = step.path or (command.input_file if step.kind == "read" else "")
        return ShellStep(step.kind, text, path, step.is_quiet, step.takes_arguments)

    def _program(self, words: list[str], depth: int) -> ShellStep:
        start = next((index for index, word in enumerate(words) if not _BEFORE_PROGRAM.match(word)), None)
        if start is None or depth > _MAX_WRAPPERS:
            return ShellStep("run")
        words = words[start:]
        program = words[0].rpartition("/")[2]
        role, operands = self._rules.for_command(words)
        if role == "wrapper":
            if not operands:
                return ShellStep("run")
            wrapped = words[operands[0] :]
            if _runs_script(words, operands[0]):
                return self._script(without_heredocs(wrapped[0]), depth + 1)
            step = self._program(wrapped, depth + 1)
            return replace(step, takes_arguments=True) if program == "xargs" else step
        if program == "find" and "-exec" in words:
            action = words[words.index("-exec") + 1 :]
            end = next((index for index, word in enumerate(action) if word in (";", "+")), None)
            step = self._program(action[:end], depth + 1)
            return ShellStep(role if step.is_quiet and step.kind == "run" else step.kind)
        if role == "subagent":
            # Its arguments are a prompt.
            return ShellStep(role, text=program)
        path = _file_operand(program, words, operands)
        return ShellStep(_QUIET_KINDS.get(role, role), path=path, is_quiet=role in _QUIET_KINDS)


def _runs_script(words: list[str], first_operand: int) -> bool:
    """Whether this is a shell that is given its script as an argument, as in `bash -lc "ls"`."""
    is_shell = words[0].rpartition("/")[2] in _SHELLS
    return is_shell and any(map(_SHELL_SCRIPT_OPTION.fullmatch, words[1:first_operand]))


def script_of_argv(argv: list[str]) -> str:
    """Returns the script in `["bash", "-lc", script]`, or else a script that runs the same command."""
    if len(argv) == 3 and argv[0].rpartition("/")[2] in _SHELLS and _SHELL_SCRIPT_OPTION.fullmatch(argv[1]):
        return argv[2]
    return shlex.join(argv)


def _file_operand(program: str, words: list[str], operands: list[int]) -> str:
    if program in _SCRIPT_FIRST:
        # sed and perl can take several scripts, each after its own -e.
        files = [index for index in operands if words[index - 1] != "-e"]
        operands = files if len(files) < len(operands) else operands[1:]
    elif program in _DESTINATION_LAST:
        operands = operands[-1:]
    path = next((words[index] for index in operands if not _NOT_A_PATH.match(words[index])), "")
    return path.rpartition(":")[2] if program == "git" else path


def _rank(step: ShellStep) -> tuple[bool, int]:
    if step.is_quiet:
        return True, 0 if step.kind == "edit" else 1
    return False, precedence(step.kind)


def precedence(kind: str) -> int:
    """Of several commands or calls with one output, the one with the lowest number gives it its kind."""
    return _PRECEDENCE.index(kind if kind in _PRECEDENCE else "other")


def _pipe(source: ShellStep, sink: ShellStep) -> ShellStep:
    """Returns what `source | sink` does."""
    if source.is_quiet:
        # What echo sends may be a script or a password, so it is not shown.
        is_filter = sink.kind in LOOKUP_KINDS and not sink.takes_arguments
        return replace(source, text=sink.text) if is_filter else sink
    both = f"{source.text} | {sink.text}"
    if sink.takes_arguments:
        return ShellStep(sink.kind, both, sink.path, sink.is_quiet)
    if source.kind not in LOOKUP_KINDS:
        return ShellStep("test", both) if sink.kind == "test" else source
    if sink.kind == "search":
        # Filtering a list of files gives a shorter list, but filtering a file's text is a search.
        return ShellStep("list" if source.kind == "list" else "search", both)
    if sink.kind in LOOKUP_KINDS or sink.is_quiet:
        return source
    return ShellStep(sink.kind, both, sink.path)
