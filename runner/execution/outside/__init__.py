"""Runs a real agent's program, such as Claude Code, as an arm."""
