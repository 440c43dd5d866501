"""Hash-checked downloads and the cache that holds them."""
