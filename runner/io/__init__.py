"""File readers, downloads, hashing, secret masking, worker processes and the DuckDB connection."""
