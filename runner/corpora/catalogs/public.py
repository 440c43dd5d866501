"""The public catalogs, each pinned by commit and hash. Both are under Apache-2.0."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from runner.contract import ToolSchema
from runner.corpora.catalogs.catalog import Catalog, CatalogTool, Query, assign_tool_ids
from runner.corpora.catalogs.source import CatalogSource
from runner.corpora.catalogs.tool_lists import parse_tools
from runner.io.downloads.pinned import pinned_file

_GITHUB_RAW = "https://raw.githubusercontent.com"
_CONTEXTWEAVER_URL = f"{_GITHUB_RAW}/dgenio/contextweaver/d52b2bbb67363524f4cf4db30fea1678652c1a55"
_LIVEMCPBENCH_URL = f"{_GITHUB_RAW}/icip-cas/LiveMCPBench/a928e57d1ee7a25579b9a7036030faffff72d15b"
_SHA256 = {
    "sample_catalog.json": "412e98f85637ab306b3da0cb924d0a0427bfc4f1d3d14f0ba222deacc5721178",
    "routing_gold.json": "ef4e87b83aabf2666c9fc3785e9a2a4d57c0ea51bea32b670405f57411c8d27f",
    "tools.json": "93762d39002fe7546d79b4c8f0ff070678f5d218af29f83bfc57cd98ce8a6a59",
    "all_annotations.json": "0e8db4c5abf4eb0b666f4cc4c1b1bd5cd6b8741ade7abb0fbc51526ae8b058b8",
}


def _fetch_json(url: str) -> Any:
    file_name = url.rpartition("/")[2]
    return json.loads(pinned_file(url, _SHA256[file_name]).read_bytes())


@dataclass(frozen=True)
class ContextweaverCatalog(CatalogSource):
    def read(self) -> Catalog:
        tools = [
            CatalogTool(
                ToolSchema(entry["name"], entry["description"], entry["args_schema"]),
                entry["namespace"],
                tags=entry["tags"],
                id=entry["id"],
            )
            for entry in _fetch_json(f"{_CONTEXTWEAVER_URL}/examples/sample_catalog.json")
        ]
        labels = _fetch_json(f"{_CONTEXTWEAVER_URL}/benchmarks/routing_gold.json")
        queries = [
            Query(f"q{number}", query["query"], query["expected"], query["namespace"])
            for number, query in enumerate(labels, 1)
        ]
        return Catalog(assign_tool_ids(tools), queries, "labels by contextweaver's authors")


@dataclass(frozen=True)
class LiveMcpBench(CatalogSource):
    """Reads only the tools' descriptions, never the commands that launch their servers."""

    def read(self) -> Catalog:
        servers = _fetch_json(f"{_LIVEMCPBENCH_URL}/tools/LiveMCPTool/tools.json")
        tools = assign_tool_ids(list(parse_tools(servers)))
        ids_by_name = defaultdict(list)
        for tool_id, tool in tools.items():
            ids_by_name[tool.schema.name].append(tool_id)
        queries = []
        missing: set[str] = set()
        for task in _fetch_json(f"{_LIVEMCPBENCH_URL}/annotated_data/all_annotations.json"):
            names = _parse_numbered_list(task["Annotator Metadata"]["Tools"])
            missing.update(name for name in names if name not in ids_by_name)
            gold = _resolve_labels([ids_by_name[name] for name in names if name in ids_by_name], tools)
            if gold:
                queries.append(Query(task["task_id"], task["Question"], gold, task["category"]))
        note = f"gold that is in no server's list is left out: {', '.join(sorted(missing))}"
        return Catalog(tools, queries, "labels by LiveMCPBench's annotators", [note])


def _parse_numbered_list(text: str) -> list[str]:
    """Returns the distinct entries, in order."""
    entries = (re.sub(r"^\s*\d+\.", "", line).strip() for line in text.split("\n"))
    return list(dict.fromkeys(entry for entry in entries if entry))


def _resolve_labels(candidates_per_label: list[list[str]], tools: dict[str, CatalogTool]) -> list[str]:
    """Returns the ids of a task's gold tools.

    A label names a tool but not its server. If several tools share the name, it means those on a server
    that the task's unambiguous labels use, or all of them if there are none.
    """
    used_servers = {
        tools[candidates[0]].namespace for candidates in candidates_per_label if len(candidates) == 1
    }
    gold = []
    for candidates in candidates_per_label:
        on_used_servers = [tool_id for tool_id in candidates if tools[tool_id].namespace in used_servers]
        gold += on_used_servers or candidates
    return gold
