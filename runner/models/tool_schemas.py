"""The schemas of the built-in agent tools, in the form sent to a model."""

from functools import cache
from pathlib import Path

from runner.contract import ToolSchema
from runner.io.yaml_file import read_yaml


@cache
def built_in_schemas() -> dict[str, ToolSchema]:
    declared = read_yaml(Path(__file__).with_name("tool_schemas.yaml"), is_ours=True).value
    schemas = {}
    for name, tool in declared.items():
        parameters = {"type": "object", "properties": tool["takes"]}
        if tool["needs"]:
            parameters["required"] = tool["needs"]
        schemas[name] = ToolSchema(name, tool["description"], parameters)
    return schemas
