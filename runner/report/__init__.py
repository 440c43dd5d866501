"""The views, laid out for people."""
