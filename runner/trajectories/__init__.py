"""Agents' conversations: read from logs and files, or generated."""
