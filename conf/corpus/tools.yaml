# Your own tools: an MCP tools/list reply, an OpenAI tools array, a folder of them, or a running server.
_target_: runner.corpora.catalogs.tool_lists.Tools
path: null   # A file that lists the tools, or a folder with one such file for each server.
server: null   # An MCP server's command line or URL. It is only asked for its list of tools.
pass_env: []   # The names of your environment variables that the server may see.
size: null   # Ask on a catalog of exactly this many tools, up to 10,000. null leaves the catalog as it is.
# Catalogs, by name or path, that fill up one that is too small. Synthetic tools come next.
distractors: [livemcpbench]
