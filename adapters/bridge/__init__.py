"""Outside tools, run as commands or as MCP servers from a declaration in YAML."""
