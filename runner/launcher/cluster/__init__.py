"""Runs cells on a Dask cluster, which shares no folder with the launcher."""
