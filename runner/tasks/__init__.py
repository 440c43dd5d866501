"""A task turns a corpus into items, each of which is a query with its gold answer."""
