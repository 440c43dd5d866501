"""The built-in tool catalog."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.contract import ToolSchema
from runner.corpora.catalogs.catalog import Catalog, CatalogTool, MockToolResult, Query
from runner.corpora.catalogs.source import CatalogSource
from runner.io.yaml_file import read_yaml


@dataclass(frozen=True)
class ToyTools(CatalogSource):
    def read(self) -> Catalog:
        data = read_yaml(Path(__file__).with_name("toy_tools.yaml"), is_ours=True).value
        tools = {}
        mock_results = {}
        queries = []
        for namespace, group in data["namespaces"].items():
            for name, tool in group["tools"].items():
                subject, *optional_parameters = tool["takes"]
                prefix = data["subjects"].get(subject, "")
                id_parameter = f"{subject}_id" if subject else None
                required = {id_parameter: _id_schema(subject, prefix)} if id_parameter else {}
                optional = {parameter: data["parameters"][parameter] for parameter in optional_parameters}
                parameters = {"type": "object", "properties": required | optional, "required": list(required)}
                schema = ToolSchema(name, tool["does"], parameters)
                tools[name] = CatalogTool(schema, namespace, group["about"])
                mock_results[name] = MockToolResult(
                    json.dumps(tool["result"]), tool["answer"], id_parameter, subject or "", prefix
                )
                for number, text in enumerate(tool["asked"], 1):
                    queries.append(Query(f"{name}.{number}", text, [name], namespace))
        return Catalog(tools, queries, "model-labelled queries", mock_results=mock_results)


def _id_schema(subject: str, prefix: str) -> dict[str, Any]:
    return {"type": "string", "description": f"The {subject}'s id.", "pattern": f"^{prefix}-[0-9]{{4}}$"}
