"""Writes real runs as other programs store them."""

import json

from support import write


def table(path, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    return write(".", {path: "\n".join(lines) + "\n"}) / path


def atif(usd, command="ls", session="s", subagent_usd=None):
    step = {
        "source": "agent",
        "message": "Looking.",
        "timestamp": "2026-01-01T00:00:00Z",
        "tool_calls": [{"tool_call_id": "c", "function_name": "bash", "arguments": {"command": command}}],
        "observation": {"results": [{"source_call_id": "c", "content": "a.py"}]},
        "metrics": {"prompt_tokens": 1000, "completion_tokens": 100, "cost_usd": usd},
    }
    trajectory = {
        "schema_version": "ATIF-v1.6",
        "session_id": session,
        "agent": {"name": "terminus-2", "model_name": "homemade"},
        "steps": [{"source": "user", "message": "Fix it."}, step],
    }
    if subagent_usd:
        trajectory["subagent_trajectories"] = [atif(subagent_usd, "rg needle", f"{session}-sub")]
    return trajectory


def trial(folder, task, reward, trajectory=None, error=None, model="homemade", **totals):
    result = {
        "task_name": task,
        "agent_info": {"name": "terminus-2", "model_info": {"name": model}},
        "agent_result": totals or None,
        "verifier_result": None
        if reward is None
        else {"rewards": reward if isinstance(reward, dict) else {"reward": reward}},
        "exception_info": error and {"exception_type": error},
    }
    files = {"result.json": result} | ({"agent/trajectory.json": trajectory} if trajectory else {})
    write(folder, {name: json.dumps(content) for name, content in files.items()})


def mini_log(usd, exit_status="Submitted"):
    """Every reply has the same id, as those of some gateways do."""
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    extra = {"response": {"id": f"reply-{usd}", "model": "homemade", "usage": usage}}
    reply = {"role": "assistant", "content": "```bash\nls\n```", "extra": extra}
    return json.dumps(
        {
            "trajectory_format": "mini-swe-agent-1",
            "info": {"exit_status": exit_status, "model_stats": {"instance_cost": usd}},
            "messages": [{"role": "user", "content": "Fix it."}, reply],
        }
    )
