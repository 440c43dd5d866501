"""Tasks turn a corpus into items: a query with its gold."""
