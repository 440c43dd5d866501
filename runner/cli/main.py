"""Parses the command line, and turns each error into a one-line message and an exit code."""

import argparse
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from runner.errors import InputError, nearest, one_line, unknown, without_credentials
from runner.report.escaping import for_terminal
from runner.store.sealed import Damaged
from runner.targets import search_working_folder_last

# Each is a module in this package, imported only when it is called.
COMMANDS = {
    "audit": "say where the money in your agents' logs goes",
    "run": "run an experiment from a spec (a YAML file)",
    "mine": "make bug-fix tasks from a repository's history",
    "compare": "give a verdict on real runs that were made elsewhere",
    "power": "say how many items, and dollars, a verdict needs",
    "sql": "query the results",
    "report": "show a run as text, Markdown, JSON or a web page",
    "export": "write a run as a verifiable artifact, or as TREC files",
    "verify": "check the stored files, or an artifact",
    "diff": "check one run or artifact against another for regressions",
    "bill": "total the tokens and money in logs",
    "tap": "record an external agent's usage through a local proxy",
    "prune": "delete old runs, to free disk space",
    "list": "show the options of each group, the specs or the runs",
    "doctor": "try an arm, and show each call, reply and hit",
    "serve": "offer an arm to a real agent, as an MCP server",
    "fetch": "download corpora and vocabularies ahead of time",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")

    def parse(self, arguments: Sequence[str]) -> argparse.Namespace:
        # Intermixed, so that `arm=a -m corpus=b` works.
        namespace, extra = self.parse_known_intermixed_args(arguments)
        flags = [flag for action in self._actions for flag in action.option_strings]
        if extra and extra[0].startswith("-"):
            raise InputError(unknown("flag", extra[0], flags))
        if extra:
            self.error(f"unexpected argument {extra[0]!r}")
        return namespace

    def add_format(self, *formats: str) -> None:
        def check_format(name: str) -> str:
            if name not in formats:
                raise InputError(unknown("format", name, formats))
            return name

        self.add_argument(
            "--format", type=check_format, metavar="|".join(formats), help=f"default: {formats[0]}"
        )

    def add_dry_run(self) -> None:
        self.add_argument("--dry-run", action="store_true", help="show what would be run, and what reused")

    def add_count(self, flag: str, about: str) -> None:
        def check_count(text: str) -> int:
            if not text.isdecimal() or not 1 <= int(text) <= 1000:
                raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1000")
            return int(text)

        self.add_argument(flag, type=check_count, metavar="N", help=about)

    def add_look(self, default: str = "default: counted from the stored runs") -> None:
        self.add_count(
            "--look", f"1 for the first sample that the arms are compared on, and so on ({default})"
        )

    def add_logs(self) -> None:
        self.add_argument(
            "--logs",
            action="append",
            metavar="PATH",
            help="forecast the savings in dollars for the agent whose logs these are; may be repeated",
        )

    def add_run(self) -> None:
        self.add_argument(
            "--run",
            metavar="ID",
            help="a run's id, its start or end, an artifact or an output folder (default: the latest)",
        )


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno == logging.WARNING else ""
        _print_message(prefix + record.getMessage())


def _print_message(message: str) -> None:
    print(for_terminal(without_credentials(one_line(message))), file=sys.stderr)


def _discard_output() -> None:
    """Python would otherwise try to write it again as it exits, and change the exit code to 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(arguments: list[str]) -> int:
    name = "sweep"
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    if arguments and arguments[0] in COMMANDS:
        name = arguments.pop(0)
    elif arguments and "=" not in arguments[0] and not arguments[0].startswith("-"):
        suggestion = nearest(arguments[0], COMMANDS)
        raise InputError(
            f"unknown command {arguments[0]!r}; did you mean {suggestion!r}? Write settings as key=value"
        )
    command = importlib.import_module(f"runner.cli.{name}")
    parser = Parser(
        prog="ctxbench" if name == "sweep" else f"ctxbench {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    return int(command.run(parser.parse(arguments)))


def main(arguments: Sequence[str] | None = None) -> int:
    search_working_folder_last()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("runner")
    logger.handlers = [_StderrHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)
    # For a script that calls this function itself. `runner.__main__` has already set its own handlers.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop_signal) == signal.SIG_DFL:
            signal.signal(stop_signal, signal.default_int_handler)
    try:
        code = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except InputError as error:
        _print_message(f"error: {error}")
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe.
        _discard_output()
        return 141
    except (Damaged, OSError) as error:
        _print_message(f"error: {error}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1
    except (KeyboardInterrupt, RuntimeError) as error:
        # DuckDB turns Ctrl-C into an error of its own.
        if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
            raise
        _print_message("interrupted; finished cells are kept, so run the same command again to resume")
        return 130
    return code
