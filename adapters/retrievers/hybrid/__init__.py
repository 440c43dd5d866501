"""Several lexical rankings of the same documents, fused."""
