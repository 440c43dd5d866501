"""Runs as files to hand on: exported, verified and compared."""
