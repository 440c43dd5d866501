"""The schemas of the built-in agent tools, as a model is sent them."""

from functools import cache
from pathlib import Path

from runner.contract import ToolSchema
from runner.io.yaml_file import read_yaml


@cache
def built_in_schemas() -> dict[str, ToolSchema]:
    declared = read_yaml(Path(__file__).with_name("tool_schemas.yaml"), is_ours=True).value
    return {
        name: ToolSchema(
            name,
            tool["description"],
            {"type": "object", "properties": tool["takes"]}
            | ({"required": tool["needs"]} if tool["needs"] else {}),
        )
        for name, tool in declared.items()
    }
