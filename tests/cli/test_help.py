import importlib
import shlex
import tomllib

import pytest

from runner.cli.main import COMMANDS, Parser
from runner.launcher.options import find_options
from runner.launcher.overrides import parse_overrides
from support import ROOT

pytestmark = pytest.mark.quick


def parser_of(name):
    parser = Parser(allow_abbrev=False)
    importlib.import_module(f"runner.cli.{name}").add_arguments(parser)
    return parser


@pytest.fixture(scope="module")
def options():
    return find_options(with_users=False)


@pytest.mark.parametrize("name", ["sweep", *COMMANDS])
def test_every_command_has_help_with_an_example_that_it_accepts(cli, capsys, options, name):
    words = [] if name == "sweep" else [name]
    with pytest.raises(SystemExit) as stop:
        cli(*words, "--help")
    text = capsys.readouterr().out
    assert stop.value.code == 0
    assert text.startswith(" ".join(["usage: ctxbench", *words]))
    assert "python -m runner" not in text
    assert all(action.help for action in parser_of(name)._actions)

    shown = []
    for line in text.splitlines():
        if line.startswith("  ctxbench "):
            # A run of spaces sets an example apart from the remark on it.
            arguments = shlex.split(line.strip().split("   ")[0])[1:]
            command = arguments.pop(0) if arguments[0] in COMMANDS else "sweep"
            parsed = parser_of(command).parse(arguments)
            parse_overrides([word for word in getattr(parsed, "overrides", ()) if "=" in word], True, options)
            shown.append(command)
    assert name in shown


def test_help_is_a_word_too(cli, capsys):
    for words, usage in ((["help"], "usage: ctxbench [-h]"), (["help", "sql"], "usage: ctxbench sql")):
        with pytest.raises(SystemExit):
            cli(*words)
        assert capsys.readouterr().out.startswith(usage)


def test_version(cli):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    result = cli("--version")
    assert (result.code, result.out, result.err) == (0, f"ctxbench {project['version']}\n", "")
