"""Hydra option groups."""
