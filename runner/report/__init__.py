"""Formats results as tables, text reports and web pages."""
