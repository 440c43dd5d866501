# Your own tools: an MCP tools/list reply, an OpenAI tools array, a folder of them, or a running server.
_target_: runner.corpora.catalogs.tool_lists.Tools
path: null
server: null   # an MCP server's command line or URL
pass_env: []   # your variables that it needs
size: null   # exactly this many tools, the gold among them; null is the catalog as it is
distractors: [livemcpbench]   # catalogs, by name or path, to fill up from before synthetic tools
