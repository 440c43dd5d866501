"""An agent's tools, and what comes of calling one."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from runner.contract import Hit, ToolCall, ToolSchema
from runner.errors import one_line, unknown
from runner.models.tool_schemas import built_in_schemas


class ToolError(Exception):
    """The call was well formed, but cannot be done. The agent is told why."""


@dataclass(frozen=True)
class Observation:
    text: str
    # Where the text comes from. Text earns evidence only in these documents.
    hits: Sequence[Hit] = ()
    is_malformed: bool = False
    measures: Mapping[str, float] = field(default_factory=dict)
    # What went wrong with the arm's retriever, if anything did.
    trouble: str | None = None

    @classmethod
    def restored(cls, fields: Mapping[str, Any]) -> "Observation":
        return cls(**{**fields, "hits": [Hit(**hit) for hit in fields["hits"]]})


@dataclass(frozen=True)
class AgentTool:
    schema: ToolSchema
    run: Callable[[dict[str, Any]], Observation]
    # True for the arm's retriever, whose adoption decides whether it can win.
    is_under_test: bool = False
    # False where a server checks the arguments itself.
    is_checked: bool = True
    # True where a resumed conversation must call it again, for its effect.
    changes_files: bool = False
    # Its id, where it is a tool of the corpus.
    document: str | None = None
    # True where a history policy brings it, so that plain concatenation would not pay for it.
    is_the_policys: bool = False


def built_in_tool(name: str, run: Callable[..., Observation], **traits: Any) -> AgentTool:
    return AgentTool(built_in_schemas()[name], lambda arguments: run(**arguments), **traits)


def unique_tool_name(name: str, taken: Collection[str]) -> str:
    """As near as providers allow, and as no other tool has."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "tool"
    return next(
        found
        for n in range(1, len(taken) + 2)
        if (found := plain if n == 1 else f"{plain[:56]}_{n}") not in taken
    )


def call_tool(call: ToolCall, tools: Mapping[str, AgentTool]) -> Observation:
    tool = tools.get(call.name)
    try:
        if tool is None:
            raise ValueError(unknown("tool", call.name[:100], tools))
        arguments = _arguments(call, tool)
    except ValueError as error:
        return Observation(f"error: {one_line(error)[:400]}", is_malformed=True)
    try:
        return tool.run(arguments)
    except ToolError as error:
        return Observation(f"error: {error}")


def _arguments(call: ToolCall, tool: AgentTool) -> dict[str, Any]:
    from jsonschema import Draft202012Validator

    try:
        given = json.loads(call.arguments or "{}")
        json.dumps(given, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"the arguments are not valid JSON ({getattr(error, 'msg', type(error).__name__)})"
        ) from error
    if not isinstance(given, dict):
        raise ValueError("the arguments must be a JSON object")
    if not tool.is_checked:
        return given
    # Models write null for what they leave out, and 3.0 for 3.
    given = {
        n: int(v) if isinstance(v, float) and v.is_integer() else v for n, v in given.items() if v is not None
    }
    if extra := given.keys() - (known := tool.schema.parameters["properties"]).keys():
        raise ValueError(unknown("argument", min(extra), known))
    if problem := next(Draft202012Validator(tool.schema.parameters).iter_errors(given), None):
        raise ValueError(": ".join([*map(str, problem.path), problem.message]))
    return given
