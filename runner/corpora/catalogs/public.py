"""The public catalogs, each pinned by commit and hash. Both are under Apache-2.0."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from runner.contract import ToolSchema
from runner.corpora.catalogs.catalog import Catalog, CatalogTool, Query, by_id
from runner.corpora.catalogs.source import CatalogSource
from runner.corpora.catalogs.tool_lists import tools_in
from runner.io.downloads.pinned import pinned_file

_RAW = "https://raw.githubusercontent.com"
_WEAVER = f"{_RAW}/dgenio/contextweaver/d52b2bbb67363524f4cf4db30fea1678652c1a55"
_LIVE = f"{_RAW}/icip-cas/LiveMCPBench/a928e57d1ee7a25579b9a7036030faffff72d15b"
_SHA256 = {
    "sample_catalog.json": "412e98f85637ab306b3da0cb924d0a0427bfc4f1d3d14f0ba222deacc5721178",
    "routing_gold.json": "ef4e87b83aabf2666c9fc3785e9a2a4d57c0ea51bea32b670405f57411c8d27f",
    "tools.json": "93762d39002fe7546d79b4c8f0ff070678f5d218af29f83bfc57cd98ce8a6a59",
    "all_annotations.json": "0e8db4c5abf4eb0b666f4cc4c1b1bd5cd6b8741ade7abb0fbc51526ae8b058b8",
}


def _fetched(url: str) -> Any:
    return json.loads(pinned_file(url, _SHA256[url.rpartition("/")[2]]).read_bytes())


@dataclass(frozen=True)
class ContextweaverCatalog(CatalogSource):
    def read(self) -> Catalog:
        tools = [
            CatalogTool(
                ToolSchema(t["name"], t["description"], t["args_schema"]),
                t["namespace"],
                tags=t["tags"],
                id=t["id"],
            )
            for t in _fetched(f"{_WEAVER}/examples/sample_catalog.json")
        ]
        queries = [
            Query(f"q{number}", query["query"], query["expected"], query["namespace"])
            for number, query in enumerate(_fetched(f"{_WEAVER}/benchmarks/routing_gold.json"), 1)
        ]
        return Catalog(by_id(tools), queries, "labels by contextweaver's authors")


@dataclass(frozen=True)
class LiveMcpBench(CatalogSource):
    """Only its tools' descriptions are read, never their launch commands."""

    def read(self) -> Catalog:
        tools = by_id(list(tools_in(_fetched(f"{_LIVE}/tools/LiveMCPTool/tools.json"))))
        namesakes = defaultdict(list)
        for name, tool in tools.items():
            namesakes[tool.schema.name].append(name)
        queries, missing = [], set()
        for task in _fetched(f"{_LIVE}/annotated_data/all_annotations.json"):
            lines = task["Annotator Metadata"]["Tools"].split("\n")
            names = dict.fromkeys(filter(None, (re.sub(r"^\s*\d+\.", "", line).strip() for line in lines)))
            missing |= names.keys() - namesakes.keys()
            if gold := _resolved([namesakes[name] for name in names if name in namesakes], tools):
                queries.append(Query(task["task_id"], task["Question"], gold, task["category"]))
        note = f"gold that is in no server's list is left out: {', '.join(sorted(missing))}"
        return Catalog(tools, queries, "labels by LiveMCPBench's annotators", [note])


def _resolved(wanted: list[list[str]], tools: dict[str, CatalogTool]) -> list[str]:
    """A label names no server. Of namesakes it means those of a server that the task uses, or else all."""
    used = {tools[names[0]].namespace for names in wanted if len(names) == 1}
    return [name for names in wanted for name in [n for n in names if tools[n].namespace in used] or names]
