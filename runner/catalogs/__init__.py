"""Catalogs of tools as corpora, with the queries that come with them."""
