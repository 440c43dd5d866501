"""Computes the built-in metrics."""
