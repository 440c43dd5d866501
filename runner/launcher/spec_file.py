"""Finds a spec and checks it against the JSON Schema that editors use too."""

import json
import math
import os
from pathlib import Path
from typing import Any

from runner.errors import InputError, unknown
from runner.io.folders import existing_path, package_folder
from runner.io.yaml_file import Trail, YamlFile, read_yaml
from runner.launcher.options import GLOB_SETTINGS, TEXT_SETTINGS

_KINDS = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
}


def built_in_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(package_folder("runner.specs").glob("*.yaml"))}


def find_spec(name: str) -> Path:
    """A file, a built-in's name, or the name of a file in ./specs."""
    if os.path.isfile(name) or "/" in name or name.endswith((".yaml", ".yml")):
        return existing_path("spec", name)
    ours, theirs = built_in_specs(), {path.stem: path for path in Path("specs").glob("*.y*ml")}
    if name in ours and name in theirs and ours[name].read_bytes() != theirs[name].read_bytes():
        raise InputError(f"{theirs[name]} has the name of a built-in spec; give its path, or rename it")
    if name not in theirs | ours:
        raise InputError(unknown("spec", name, theirs | ours))
    return (theirs | ours)[name]


def _is_text(trail: Trail) -> bool:
    keys = [step for step in trail if isinstance(step, str)]
    if keys == ["question"]:
        return True
    return len(keys) > 1 and keys[-1].rpartition(".")[2] in TEXT_SETTINGS | GLOB_SETTINGS


def read_spec_file(path: Path) -> YamlFile:
    return _checked(read_yaml(path, _is_text), _schema())


def read_prices(path: Path) -> dict[str, Any]:
    """The `prices` of a spec, or of a file that has nothing else."""
    file = _checked(read_yaml(path, _is_text), _schema() | {"required": ["prices"]})
    return dict(file.value["prices"])


def _schema() -> Any:
    return json.loads((package_folder("runner.specs") / "spec.schema.json").read_text(encoding="utf-8"))


def _checked(file: YamlFile, schema: Any) -> YamlFile:
    from jsonschema import Draft202012Validator

    problems = [_problem(error) for error in Draft202012Validator(schema).iter_errors(file.value)]
    if problems:
        # A misspelt key is also reported as a missing one; the misspelling is the cause.
        _, trail, cause = min(problems, key=lambda problem: (problem[0], file.lines.get(problem[1], 0)))
        raise file.error(trail, cause)
    return file


def _problem(error: Any) -> tuple[bool, Trail, str]:
    trail: Trail = tuple(error.absolute_path)
    name = ".".join(step for step in trail if isinstance(step, str)) or "a spec"
    rule, limit, value = error.validator, error.validator_value, error.instance
    if rule == "additionalProperties":
        key = next(key for key in value if key not in error.schema["properties"])
        return False, (*trail, key), unknown("key", key, error.schema["properties"])
    if rule == "required":
        return True, trail, f"{name} needs {next(key for key in limit if key not in value)!r}"
    if rule == "const":
        return False, trail, f"this ctxbench reads specs of version {limit}, not {value!r}"
    if rule == "enum":
        return False, trail, unknown(error.schema["title"], str(value), limit)
    if rule == "type":
        kinds = [_KINDS.get(kind, kind) for kind in ([limit] if isinstance(limit, str) else limit)]
        return False, trail, f"{name} must be {' or '.join(kinds)}, not {value!r}"
    if rule in ("minItems", "minProperties"):
        return False, trail, f"{name} is empty"
    hint = " (write 10% as 0.10)" if "aximum" in rule and 1 <= value < math.inf else ""
    return False, trail, f"{name}: {error.message}{hint}"
