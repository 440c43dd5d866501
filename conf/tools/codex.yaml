# Codex, with its own tools but no web access.
_target_: runner.execution.outside.agent.OutsideAgent
instructions: null   # A text file, which it gets as the user's AGENTS.md.
testing: []   # Globs of the tools or commands whose use counts as adoption. Empty means the MCP server's tools.
arguments: []   # More flags, such as [--sandbox, danger-full-access] inside a container.
timeout: 1800   # Seconds allowed for one turn.
pass_env: []   # The names of your environment variables that it may see.
install: npm install -g @openai/codex
provider: openai
runs_code: true
version_command: [codex, --version]
command: [codex, exec, --color, never]
resume: [codex, exec, resume, --last]
env:
  PYTHONPATH: "{pythonpath}"
home:
  .codex/AGENTS.md: "{instructions}"
  # Codex does not read OPENAI_BASE_URL, so the tap is a provider of its own.
  .codex/config.toml: |
    model = "{model}"
    model_provider = "ctxbench"
    approval_policy = "never"
    sandbox_mode = "workspace-write"
    allow_login_shell = false   # a login shell would reset the PATH
    web_search = "disabled"
    check_for_update_on_startup = false
    analytics.enabled = false
    feedback.enabled = false
    features = {apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false}
    [model_providers.ctxbench]
    name = "ctxbench"
    base_url = "{url}/v1"
    env_key = "OPENAI_API_KEY"
    wire_api = "responses"
    {mcp_toml}
own_text: '\A(Chunk ID|Wall time|Exit code|Script)\b.{0,300}?\nOutput:\n'
json_fields: [output, text]
logs: [.codex/sessions/**/*.jsonl]
