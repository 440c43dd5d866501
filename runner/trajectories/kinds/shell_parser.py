"""Parses a shell script into pipelines of simple commands. Nothing is expanded or run."""

import re
import threading
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# These bound the time that one call can take. The length is counted without heredocs.
_MAX_SCRIPT_LENGTH = 8000
_MAX_HEREDOCS = 100

_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)([\w.-]{1,100})\1""")
_HEREDOC_PLACEHOLDER = "/dev/stdin"
_START_OF_TEXT = re.compile(r"""['"\n]|<<|$""")
_QUOTING = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r"""\\(["\\$`])""")
# Commands inside these nodes print nothing that the agent sees.
_SKIPPED_NODES = {"command_substitution", "process_substitution", "function_definition", "heredoc_body"}
# Cells run in threads, and one parser must not be used by two at once.
_PARSER_LOCK = threading.Lock()


@dataclass
class ShellCommand:
    # The words as typed, with their quotes, and the same words as the program gets them.
    typed: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    input_file: str = ""
    output_file: str = ""
    has_inline_input: bool = False

    def add_word(self, typed: str) -> None:
        self.typed.append(typed)
        self.words.append(_QUOTING.sub(_unquote, typed))


def without_heredocs(script: str) -> str:
    """Drops heredoc bodies, which are most of the text. The grammar also misreads `<<EOF 2>&1 | tail`."""
    position = 0
    for _ in range(_MAX_HEREDOCS):
        start = _HEREDOC.search(script, position)
        if not start or (line_end := script.find("\n", start.end())) < 0:
            break
        position = start.start() + 2
        # Without a closing line, this may be a shift operator in a quoted script.
        if end := re.compile(rf"\n\t*{re.escape(start[2])}[ \r]*(?=\n|\Z)").search(script, line_end):
            rest_of_line = script[start.end() : line_end]
            script = f"{script[: start.start()]} <{_HEREDOC_PLACEHOLDER} {rest_of_line}{script[end.end() :]}"
    return script[:_MAX_SCRIPT_LENGTH]


def parse_pipelines(script: str) -> list[list[ShellCommand]]:
    """Returns the pipelines in order, including those in loops, conditions and subshells."""
    root = _parse(script)
    if root.has_error and (text := _START_OF_TEXT.search(script, _first_error(root))):
        # After an unclosed quote or heredoc, the parser would take lines of text for commands.
        script = script[: text.start()]
        root = _parse(script)

    # The grammar nests `a && b 2>&1 | c` differently from a shell, so only the order of nodes is used.
    pipelines: list[list[ShellCommand]] = []
    is_piped = False
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "command":
            if not is_piped:
                pipelines.append([])
            pipelines[-1].append(_read_command(node, script))
            is_piped = False
        elif node.type in ("|", "|&"):
            is_piped = bool(pipelines) and (node.parent is None or node.parent.type != "case_item")
        elif node.type == "file_redirect":
            if pipelines:
                _add_redirect(pipelines[-1][-1], node, script)
        elif node.type not in _SKIPPED_NODES:
            pending += reversed(node.children)
    return pipelines


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _parse(script: str) -> "Node":
    # With one byte for each character, a node's offsets are also offsets into the script.
    content = script.encode("ascii", "replace").replace(b"?", b"_").replace(b"\0", b" ")
    with _PARSER_LOCK:
        return _parser().parse(content).root_node


def _first_error(node: "Node") -> int:
    while not node.is_error and (child := next((child for child in node.children if child.has_error), None)):
        node = child
    return node.start_byte


def _read_command(node: "Node", script: str) -> ShellCommand:
    command = ShellCommand()
    for child in node.named_children:
        if child.type == "file_redirect":
            _add_redirect(command, child, script)
        elif child.type == "herestring_redirect":
            command.has_inline_input = True
        else:
            command.add_word(script[child.start_byte : child.end_byte])
    return command


def _add_redirect(command: ShellCommand, node: "Node", script: str) -> None:
    words = node.children_by_field_name("destination")
    if not words:
        return
    operator = script[node.start_byte : words[0].start_byte].strip()
    path = _QUOTING.sub(_unquote, script[words[0].start_byte : words[0].end_byte])
    if operator == "<" and path == _HEREDOC_PLACEHOLDER:
        command.has_inline_input = True
    elif operator == "<":
        command.input_file = path
    elif operator.lstrip("1&") in (">", ">>", ">|") and not path.startswith("/dev/"):
        command.output_file = path
    # The grammar takes any arguments after a redirect for more destinations.
    for word in words[1:]:
        command.add_word(script[word.start_byte : word.end_byte])


def _unquote(match: re.Match[str]) -> str:
    return _ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", match[2]) if match[2] else match[1] or match[3] or ""
