"""Retrievers, which take a query and return ranked hits."""
