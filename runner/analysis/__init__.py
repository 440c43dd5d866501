"""Reads stored results: SQL views, verdicts and artifacts."""
