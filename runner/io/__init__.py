"""Reading users' files, downloads, hashes, masking, worker processes and the DuckDB connection."""
