"""Applies a history policy to a conversation, and simulates the provider's prompt cache."""
