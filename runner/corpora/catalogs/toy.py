"""The embedded catalog."""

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
        tools, mock_result, queries = {}, {}, list[Query]()
        for namespace, group in data["namespaces"].items():
            for name, tool in group["tools"].items():
                subject, *optional = tool["takes"]
                key, prefix = subject and f"{subject}_id", data["subjects"].get(subject, "")
                own = {key: _id_schema(subject, prefix)} if subject else {}
                properties = own | {parameter: data["parameters"][parameter] for parameter in optional}
                parameters = {"type": "object", "properties": properties, "required": [*own]}
                tools[name] = CatalogTool(
                    ToolSchema(name, tool["does"], parameters), namespace, group["about"]
                )
                mock_result[name] = MockToolResult(
                    json.dumps(tool["result"]), tool["answer"], key, subject or "", prefix
                )
                queries += [
                    Query(f"{name}.{n}", text, [name], namespace) for n, text in enumerate(tool["asked"], 1)
                ]
        return Catalog(tools, queries, "model-labelled queries", mock_results=mock_result)


def _id_schema(subject: str, prefix: str) -> dict[str, Any]:
    return {"type": "string", "description": f"The {subject}'s id.", "pattern": f"^{prefix}-[0-9]{{4}}$"}
