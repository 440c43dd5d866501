"""Runs one cell's arm: its worker process, the agent loop, history and the proxy."""
