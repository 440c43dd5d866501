"""The Agent Trajectory Interchange Format (ATIF), which Harbor writes for every agent that it runs.

- `prompt_tokens` includes cached tokens. Cache writes are only in `metrics.extra`, under various names.
- Harbor's conversion of opencode leaves cache writes out of the prompt, and reasoning out of the completion.
- Its conversion of mini-swe-agent leaves a fenced command in the message, and makes no call of it.
- A step with `is_copied_context` was billed in another file. One with `llm_call_count` 0 called no model.
- A result may name no call. A `system` step after the first prompt is part of the conversation.
- Subagents are in `subagent_trajectories`, in other files, or in steps marked `is_sidechain`.
- `final_metrics` may cover requests that have no step, subagents, and the files that this one continues.
  So it is not used if the steps have usage and the run has other files.
- `session_id` need not be unique, and steps need not have times.
"""

from dataclasses import replace
from typing import Any

from runner.contract import Message, Usage
from runner.models.metering.prompts import text_with_calls
from runner.models.usage import read_dollars, read_tier
from runner.models.wire import as_list, content_text, get_nested, parse_tool_schema
from runner.trajectories.builder import TrajectoryBuilder
from runner.trajectories.readers.conversions import fingerprint, split_usage, token_count, tool_call
from runner.trajectories.readers.mini_swe_agent import FENCED_COMMAND
from runner.trajectories.readers.reader import LogReader, Record, text_or_none, timestamp
from runner.trajectories.totals import settle_run
from runner.trajectories.trajectory import LoggedRequest

_CACHE_WRITES = (
    "cache_creation_input_tokens",
    "cache_creation_tokens",
    "cache_write_input_tokens",
    "cache_write_tokens",
)
_REASONING = ("reasoning_tokens", "reasoning_output_tokens", "thoughts_tokens")


class Atif(LogReader):
    name = "atif"

    @staticmethod
    def recognises(record: Record) -> bool:
        return str(record.get("schema_version")).startswith("ATIF-") and "steps" in record

    def add(self, record: Record) -> None:
        if self.recognises(record):
            self._add_trajectory(record, fingerprint(record), None)

    def _add_trajectory(self, record: Record, key: str, parent: TrajectoryBuilder | None) -> None:
        first = len(self.builders)
        agent = record.get("agent")
        model = text_or_none(get_nested(agent, "model_name"))
        main = self.new_builder(
            agent=text_or_none(get_nested(agent, "name")) or self.name,
            session=text_or_none(record.get("trajectory_id") or record.get("session_id")) or key,
            parent=parent.session if parent else None,
            is_subagent=parent is not None,
            tools=[parse_tool_schema(tool) for tool in as_list(get_nested(agent, "tool_definitions"))],
        )
        sidechains: dict[str, TrajectoryBuilder] = {}
        for number, step in enumerate(record["steps"]):
            builder = main
            if get_nested(step, "extra", "is_sidechain") is True:
                name = content_text(step["extra"].get("agent_id"))
                if name not in sidechains:
                    sidechains[name] = self.new_builder(
                        agent=main.agent, parent=main.session, is_subagent=True
                    )
                builder = sidechains[name]
            # With a time, a step is also recognised in a copy that was made before the run ended.
            step_key = fingerprint(record.get("session_id"), record.get("trajectory_id"), step)
            _add_step(builder, step, model, step_key if step.get("timestamp") else f"{key} {number}")
        for number, subagent in enumerate(as_list(record.get("subagent_trajectories"))):
            self._add_trajectory(subagent, f"{key}/{number}", main)
        if not (_has_other_files(record) and any(step.get("metrics") for step in record["steps"])):
            totals = record.get("final_metrics")
            dollars = read_dollars(get_nested(totals, "total_cost_usd"))
            settle_run(self.builders[first:], _total_usage(totals), dollars, model, key)


def _results(step: Record) -> list[Record]:
    return as_list(get_nested(step, "observation", "results"))


def _has_other_files(record: Record) -> bool:
    embedded = [subagent.get("trajectory_id") for subagent in as_list(record.get("subagent_trajectories"))]
    return any(step.get("is_copied_context") for step in record["steps"]) or any(
        reference.get("trajectory_id") not in embedded
        for step in record["steps"]
        for result in _results(step)
        for reference in as_list(result.get("subagent_trajectory_ref"))
    )


def _add_step(builder: TrajectoryBuilder, step: Record, model: str | None, key: str) -> None:
    text = content_text(step.get("message"))
    calls = [
        tool_call(call.get("tool_call_id"), call.get("function_name"), call.get("arguments"))
        for call in as_list(step.get("tool_calls"))
    ]
    open_calls = []
    if step.get("source") == "agent" and step.get("llm_call_count") != 0:
        commands = FENCED_COMMAND.findall(text) if builder.agent == "mini-swe-agent" and not calls else []
        if len(commands) == 1:
            calls = [tool_call(f"call_{len(builder.events)}", "bash", {"command": commands[0]})]
            text = FENCED_COMMAND.sub("", text).strip()
        builder.add_reply(text, calls, _request(step, builder.agent, model, key))
        open_calls = [call.id for call in calls]
    elif step.get("source") == "user":
        builder.add(Message("user", text))
    elif get_nested(step, "extra", "context_management", "boundary") == "replace":
        builder.compact()
    elif step.get("source") == "system" and not builder.events:
        builder.add(Message("system", text))
    elif text or calls:
        builder.inject(text_with_calls(Message("assistant", text, calls)))
    named = [result.get("source_call_id") for result in _results(step)]
    unnamed = [call_id for call_id in open_calls if call_id not in named]
    for call_id, result in zip(named, _results(step), strict=True):
        content = content_text(result.get("content"))
        if call_id in open_calls or unnamed:
            builder.add_result(call_id if call_id in open_calls else unnamed.pop(0), content)
        elif content:
            builder.inject(content)


def _request(step: Record, agent: str, model: str | None, key: str) -> LoggedRequest:
    metrics = step.get("metrics")
    is_copied = step.get("is_copied_context") is True
    return LoggedRequest(
        text_or_none(step.get("model_name")) or model,
        timestamp(step.get("timestamp")),
        _usage(metrics, agent),
        key,
        tier=read_tier(get_nested(metrics, "extra")),
        logged_usd=None if is_copied else read_dollars(get_nested(metrics, "cost_usd")),
        requested_model=model,
        is_inherited=is_copied,
    )


def _usage(metrics: Any, agent: str) -> Usage | None:
    if all(get_nested(metrics, name) is None for name in ("prompt_tokens", "completion_tokens")):
        return None
    extra = metrics.get("extra")
    prompt = token_count(metrics, "prompt_tokens")
    output = token_count(metrics, "completion_tokens")
    written = token_count(extra, *_CACHE_WRITES)
    reasoning = token_count(extra, *_REASONING)
    if agent == "opencode":
        prompt += written
        output += reasoning
    usage = split_usage(prompt, output, token_count(metrics, "cached_tokens"), written, reasoning)
    for_an_hour = token_count(get_nested(extra, "cache_creation"), "ephemeral_1h_input_tokens")
    return replace(usage, cache_write_1h=min(written, for_an_hour))


def _total_usage(totals: Any) -> Usage:
    return split_usage(
        token_count(totals, "total_prompt_tokens"),
        token_count(totals, "total_completion_tokens"),
        token_count(totals, "total_cached_tokens"),
        token_count(get_nested(totals, "extra"), *(f"total_{name}" for name in _CACHE_WRITES)),
    )
