"""Derives gold answers from parsers, language servers, commits and patches."""
