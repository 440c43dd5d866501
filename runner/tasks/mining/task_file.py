"""Writes mined tasks as a file that `task=swe` reads."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import yaml

from runner.tasks.swe_file import Bug

HEADER = "# Bug-fix tasks from ctxbench mine. This file holds the fixes, so keep it away from the agent.\n"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML reads these as line breaks, unless they are escaped.
        needs_escapes = any(character in text for character in "\x85\u2028\u2029")
        style = '"' if needs_escapes or text.lower() == "null" else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def format_tasks(bugs: Sequence[Bug]) -> str:
    tasks = {"tasks": [_fields(bug) for bug in bugs]}
    return HEADER + yaml.dump(tasks, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def _fields(bug: Bug) -> dict[str, Any]:
    fields = {
        "id": bug.id,
        "issue": bug.issue,
        "cluster": bug.cluster if bug.cluster != bug.id else None,
        "commit": bug.commit,
        "tests_from": bug.tests_from,
        "command": bug.command,
        "pythonpath": bug.pythonpath,
        "expect": bug.expect,
        **(asdict(bug.pytest) if bug.pytest else {}),
        "fix": [asdict(edit) for edit in bug.fix],
    }
    return {key: value for key, value in fields.items() if value}
