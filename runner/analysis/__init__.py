"""SQL views over the store."""
