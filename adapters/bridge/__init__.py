"""Runs external tools, as commands or as MCP servers, from a YAML declaration."""
