"""Turns specs and overrides into cells, and runs them here or on Dask."""
