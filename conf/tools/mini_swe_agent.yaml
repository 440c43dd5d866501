# mini-swe-agent, whose one tool is a shell. It does not speak MCP.
_target_: runner.execution.outside.agent.OutsideAgent
instructions: null   # A text file, which is put in front of the task.
testing: []   # Globs of the commands whose use counts as adoption.
arguments: []   # More flags, such as [--model-class, litellm_response].
timeout: 1800   # Seconds allowed for one turn.
pass_env: []   # The names of your environment variables that it may see.
install: pipx install mini-swe-agent
runs_code: true
answers: false
version_command: [mini, --help]
# The run's limits and cap take the place of its own limit on cost.
command: [mini, --agent-class, default, --cost-limit, "0", --model, "{provider}/{model}",
          --config, mini.yaml, --config, "environment.env.PYTHONPATH={pythonpath}",
          --output, "{home}/run.traj.json", --task, "{prompt}"]
env:
  MSWEA_CONFIGURED: "true"
  MSWEA_COST_TRACKING: ignore_errors
  LITELLM_LOCAL_MODEL_COST_MAP: "true"
json_fields: [output, output_head, output_tail]
logs: [run.traj.json]
