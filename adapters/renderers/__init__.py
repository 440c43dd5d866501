"""Renderers: hits in, the text that an agent would read out."""
