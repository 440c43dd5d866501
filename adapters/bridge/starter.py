"""A first declaration for a new MCP server, guessed from its tools and from a reply of each likely one."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import yaml

from runner.contract import Corpus

from .extraction import Text

Schema = Mapping[str, Any]

_SEARCHES = re.compile(r"search|find|query|lookup|look_up|explore|grep|symbol|definition", re.IGNORECASE)
# Only tools that read are tried.
_WRITES = re.compile(
    r"replace|delete|remove|insert|rename|write|edit|create|execute|run|cypher|sql", re.IGNORECASE
)
_ARGUMENTS = {
    "{k}": re.compile(r"^(k|n|top_?[kn]|limit|max_?results|count)$", re.IGNORECASE),
    "{root}": re.compile(r"repo|root|project|dir|folder|workspace|^path$", re.IGNORECASE),
}
_FIELDS = {
    "start": re.compile(r"^(start|start_?line|line_?start|line|line_?(number|no))$", re.IGNORECASE),
    "end": re.compile(r"^(end|end_?line|line_?end)$", re.IGNORECASE),
    "name": re.compile(r"^(name|symbol|symbol_?name)$", re.IGNORECASE),
}
_ANY_PLACE = r"(?P<path>[\w./@+-]+\.\w+):(?P<start>\d+)(?:-(?P<end>\d+))?"
_TRIED = 4
_HINT = """\
# Add what it says when it finds nothing, or that is a parse_failure:
# empty_if: [{regex: No results}]
"""


def starter(
    server: Mapping[str, Any],
    tools: Mapping[str, Schema],
    corpus: Corpus,
    canary: tuple[str, int | None],
    attempt: Callable[[Mapping[str, Any]], list[Text]],
) -> str:
    """`canary` is the document and line that a right answer to `attempt` points at."""
    lines = [f"# The server lists {len(tools)} tools:"]
    for name, tool in tools.items():
        about = tool["description"].strip().partition("\n")[0][:70]
        lines.append(
            " ".join(
                f"#   {name}({', '.join(tool['inputSchema'].get('properties', ()))})  {about}".split(" ")
            )
        )
    steps = [step for name, tool in tools.items() if (step := _step(name, tool["inputSchema"]))]
    likely = [step for step in steps if _SEARCHES.search(step["call"]) and not _WRITES.search(step["call"])]
    fitting = ((step, _extractor(text, corpus, canary)) for step in likely[:_TRIED] for text in attempt(step))
    step, extractor = next((pair for pair in fitting if pair[1]), (None, None))
    if step is None:
        lines.append("# No reply found the name, so all below is a guess. Does it need an index, or env?")
        step = (likely or steps or [{"call": "TOOL", "arguments": {"query": "{query}"}}])[0]
    declared = {
        "server": dict(server),
        "capabilities": {"search": [step]},
        "extract": [extractor or {"regex": _ANY_PLACE}],
    }
    body = yaml.safe_dump(declared, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)
    return "\n".join([*lines, body + _HINT])


def _step(name: str, schema: Schema) -> dict[str, Any] | None:
    properties, arguments = schema.get("properties", {}), {}
    for argument in dict.fromkeys([*schema.get("required", ()), *properties]):
        is_required = argument in schema.get("required", ())
        kind = str(properties.get(argument))
        if _ARGUMENTS["{k}"].search(argument):
            arguments[argument] = "{k}"
        elif _ARGUMENTS["{root}"].search(argument):
            arguments |= {argument: "{root}"} if is_required else {}
        elif "{query}" not in arguments.values() and "string" in kind:
            arguments[argument] = "{query}"
        elif is_required:
            return None
    return {"call": name, "arguments": arguments} if "{query}" in arguments.values() else None


def _extractor(text: Text, corpus: Corpus, canary: tuple[str, int | None]) -> dict[str, Any] | None:
    document, line = canary
    for path, record in (found for value in text.values for found in _records("$", value)):
        key = next(
            (k for k, v in record.items() if isinstance(v, str) and f"/{v}".endswith(f"/{document}")), None
        )
        if key is not None:
            fields = {field: k for field, pattern in _FIELDS.items() for k in record if pattern.search(k)}
            is_from_zero = line is not None and record.get(fields.get("start")) == line - 1
            is_from_zero = is_from_zero and not corpus[document].lines[(line or 2) - 2].lstrip().startswith(
                "@"
            )
            return {"json": path, "path": key, **fields} | ({"line_base": 0} if is_from_zero else {})
    if re.search(rf"{re.escape(document)}:\d", text.text):
        return {"regex": _ANY_PLACE}
    return {"regex": _ANY_PLACE.partition(":")[0]} if document in text.text else None


def _records(path: str, value: Any) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each object, outermost first, with the JSON path to it and its siblings."""
    if isinstance(value, dict):
        yield path, value
        for name, entry in value.items():
            yield from _records(f"{path}.{name}" if name.isidentifier() else f"{path}.*", entry)
    elif isinstance(value, list):
        for entry in value:
            yield from _records(f"{path}[*]", entry)
