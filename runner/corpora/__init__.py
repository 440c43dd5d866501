"""Loads corpora from files, git repositories, packages and tool catalogs."""
