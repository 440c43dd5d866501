"""Counting tokens, and cutting text to a token budget."""
