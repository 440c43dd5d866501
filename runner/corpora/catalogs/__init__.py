"""Corpora whose documents are tools."""
