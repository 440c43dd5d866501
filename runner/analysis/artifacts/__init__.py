"""Exports a run as one file, verifies such files, and compares two runs."""
