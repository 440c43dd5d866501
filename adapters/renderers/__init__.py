"""Renderers, which turn hits into the text that an agent reads."""
