# Claude Code, with its own tools but no web access.
_target_: runner.execution.outside.agent.OutsideAgent
instructions: null   # A text file, which it gets as the user's CLAUDE.md.
testing: []   # Globs of the tools or commands whose use counts as adoption. Empty means the MCP server's tools.
arguments: []   # More flags, such as [--effort, low].
timeout: 1800   # Seconds allowed for one turn.
pass_env: []   # The names of your environment variables that it may see.
install: npm install -g @anthropic-ai/claude-code
provider: anthropic
runs_code: true
version_command: [claude, --version]
command: [claude, --print, --model, "{model}", --strict-mcp-config, --mcp-config, "{home}/mcp.json"]
resume: [claude, --continue, --print, --model, "{model}", --strict-mcp-config, --mcp-config, "{home}/mcp.json"]
env:
  PYTHONPATH: "{pythonpath}"
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
  DISABLE_TELEMETRY: 1
  DISABLE_ERROR_REPORTING: 1
  DISABLE_AUTOUPDATER: 1
  MCP_TIMEOUT: 600000
home:
  mcp.json: "{mcp_json}"
  .claude/CLAUDE.md: "{instructions}"
  # The web may hold the real fix.
  .claude/settings.json: >-
    {"permissions": {"defaultMode": "dontAsk", "deny": ["WebFetch", "WebSearch"],
    "allow": ["Bash", "Read", "Edit", "Write", "NotebookEdit", "Skill", "mcp__{mcp_name}"]}}
own_text: '\s*<system-reminder>.*?</system-reminder>\s*'
logs: [.claude/projects/**/*.jsonl, .claude/projects/**/*.meta.json]
