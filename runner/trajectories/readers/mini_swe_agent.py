"""The trajectories of mini-swe-agent, versions 1 and 2.

- In version 1, and with version 2's text models, a call is a fenced command and its result a `user` message.
- A reply's usage is in `extra.response`. A reply in the wrong format is dropped, and leaves it on the error.
- Some gateways give no cost for a reply. Those dollars are only in `info.model_stats`.
"""

import json
import re
from typing import Any

from runner.contract import Message, ToolCall
from runner.models.usage import read_dollars
from runner.models.wire import as_list, content_text, get_nested, parse_messages, parse_reply
from runner.trajectories.builder import TrajectoryBuilder
from runner.trajectories.readers.provider_replies import reply_request
from runner.trajectories.readers.reader import LogReader, Record, text_or_none, timestamp
from runner.trajectories.totals import settle_dollars
from runner.trajectories.trajectory import LoggedRequest

FENCED_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)


class MiniSweAgent(LogReader):
    name = "mini_swe_agent"

    @staticmethod
    def recognises(record: Record) -> bool:
        is_named = str(record.get("trajectory_format")).startswith("mini-swe-agent")
        return (is_named or get_nested(record, "info", "model_stats") is not None) and "messages" in record

    def add(self, record: Record) -> None:
        if not self.recognises(record):
            return
        info = record.get("info")
        model = text_or_none(get_nested(info, "config", "model", "model_name"))
        builder = self.new_builder(
            folder=text_or_none(get_nested(info, "config", "environment", "cwd")),
            outcome=text_or_none(get_nested(info, "exit_status")),
        )
        # The fenced command that the next `user` message answers.
        open_call = None
        for number, entry in enumerate(record["messages"]):
            if entry.get("role") == "assistant" or entry.get("object") == "response":
                open_call = _add_reply(builder, entry, f"call_{number}", model)
                continue
            if isinstance(get_nested(entry, "extra", "response"), dict):
                builder.add_side_request(_request(entry, model))
            for message in parse_messages(entry):
                if message.role == "user" and open_call:
                    builder.add_result(open_call, message.text)
                elif (
                    message.role == "user"
                    and builder.latest_reply is not None
                    and not _is_interruption(entry)
                ):
                    builder.inject(message.text)
                else:
                    builder.add(message)
            open_call = None
        settle_dollars([builder], read_dollars(get_nested(info, "model_stats", "instance_cost")), model)


def _is_interruption(entry: Record) -> bool:
    return str(get_nested(entry, "extra", "interrupt_type")).startswith("User")


def _request(entry: Record, model: str | None) -> LoggedRequest:
    extra = entry.get("extra")
    response: Any = entry if "usage" in entry else get_nested(extra, "response")
    return reply_request(
        response if isinstance(response, dict) else {},
        requested_model=model,
        when=timestamp(get_nested(extra, "timestamp")),
        logged_usd=read_dollars(get_nested(extra, "cost")),
    )


def _add_reply(builder: TrajectoryBuilder, entry: Record, call_id: str, model: str | None) -> str | None:
    """Returns `call_id` if the reply's call is a fenced command."""
    message = parse_reply(entry)
    actions = [
        content_text(get_nested(action, "command"))
        for action in as_list(get_nested(entry, "extra", "actions"))
    ]
    commands = [] if message.calls else actions or FENCED_COMMAND.findall(message.text)
    if len(commands) == 1:
        # The command moves from the text to the call, so that it is counted once.
        call = ToolCall(call_id, "bash", json.dumps({"command": commands[0]}, ensure_ascii=False))
        message = Message("assistant", FENCED_COMMAND.sub("", message.text).strip(), [call])
    builder.add_reply(message.text, message.calls, _request(entry, model))
    return call_id if len(commands) == 1 else None
