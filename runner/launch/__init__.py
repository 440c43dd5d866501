"""Runs cells, each arm in a fresh process."""
