"""Finds a spec file and validates it against the JSON Schema, which editors also use."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.errors import InputError, unknown
from runner.io.folders import existing_path, package_folder
from runner.io.yaml_file import Trail, YamlFile, describe_wrong_value, read_yaml
from runner.launcher.options import GLOB_SETTINGS, TEXT_SETTINGS

_MAX_SPEC_BYTES = 4 << 20
_TYPE_NAMES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
}


@dataclass(frozen=True)
class _SchemaProblem:
    trail: Trail
    message: str
    is_missing_key: bool = False


def built_in_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(package_folder("runner.specs").glob("*.yaml"))}


def find_spec(name: str) -> Path:
    """`name` is a path, the name of a built-in spec, or the name of a file in ./specs."""
    if os.path.isfile(name) or "/" in name or name.endswith((".yaml", ".yml")):
        return existing_path("spec", name)
    built_in = built_in_specs()
    local = {path.stem: path for path in Path("specs").glob("*.y*ml")}
    if name in built_in and name in local and built_in[name].read_bytes() != local[name].read_bytes():
        raise InputError(f"{local[name]} has the name of a built-in spec; give its path, or rename it")
    specs = local | built_in
    if name not in specs:
        raise InputError(unknown("spec", name, specs))
    return specs[name]


def _is_text(trail: Trail) -> bool:
    keys = [step for step in trail if isinstance(step, str)]
    if keys == ["question"]:
        return True
    return len(keys) > 1 and keys[-1].rpartition(".")[2] in TEXT_SETTINGS | GLOB_SETTINGS


def _read(path: Path) -> YamlFile:
    # YAML takes seconds a megabyte to parse, so a data file that is named by mistake is refused unread.
    if path.is_file() and path.stat().st_size > _MAX_SPEC_BYTES:
        raise InputError(
            f"{path}: over {_MAX_SPEC_BYTES >> 20} MB, the limit for a spec; is it the right file?"
        )
    return read_yaml(path, _is_text, is_ours=path in built_in_specs().values())


def read_spec_file(path: Path) -> YamlFile:
    return _validate(_read(path), _load_schema())


def read_rules_file(name: str) -> YamlFile:
    """Reads a spec that need not have a grid."""
    return _validate(_read(find_spec(name)), _load_schema() | {"required": []})


def read_prices(path: Path) -> dict[str, Any]:
    """Reads the `prices` of a spec, or of a file that has only that key."""
    file = _validate(_read(path), _load_schema() | {"required": ["prices"]})
    return dict(file.value["prices"])


def _load_schema() -> Any:
    return json.loads((package_folder("runner.specs") / "spec.schema.json").read_text(encoding="utf-8"))


def _validate(file: YamlFile, schema: Any) -> YamlFile:
    from jsonschema import Draft202012Validator

    problems = [_describe_error(error) for error in Draft202012Validator(schema).iter_errors(file.value)]
    if problems:
        # A misspelt key is also reported as a missing key, so missing keys come last.
        first = min(problems, key=lambda problem: (problem.is_missing_key, file.lines.get(problem.trail, 0)))
        raise file.error(first.trail, first.message)
    return file


def _describe_error(error: Any) -> _SchemaProblem:
    trail: Trail = tuple(error.absolute_path)
    name = ".".join(step for step in trail if isinstance(step, str)) or "a spec"
    rule = error.validator
    expected = error.validator_value
    value = error.instance
    if rule == "additionalProperties":
        key = next(key for key in value if key not in error.schema["properties"])
        return _SchemaProblem((*trail, key), unknown("key", key, error.schema["properties"]))
    if rule == "required":
        key = next(key for key in expected if key not in value)
        return _SchemaProblem(trail, f"{name} needs {key!r}", is_missing_key=True)
    if rule == "const":
        problem = f"this ctxbench reads specs of version {expected}"
        return _SchemaProblem(trail, f"{problem}, {describe_wrong_value(value)}")
    if rule == "enum":
        return _SchemaProblem(trail, unknown(error.schema["title"], str(value), expected))
    if rule == "type":
        json_types = [expected] if isinstance(expected, str) else expected
        allowed = " or ".join(_TYPE_NAMES.get(json_type, json_type) for json_type in json_types)
        return _SchemaProblem(trail, f"{name} must be {allowed}, {describe_wrong_value(value)}")
    if rule in ("minItems", "minProperties"):
        return _SchemaProblem(trail, f"{name} is empty; give it at least one entry")
    message = f"{name}: {error.message}"
    if rule in ("maximum", "exclusiveMaximum") and 1 <= value < math.inf:
        message += " (write 10% as 0.10)"
    return _SchemaProblem(trail, message)
