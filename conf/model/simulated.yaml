# No provider is called. Retrieval tasks use no model at all.
