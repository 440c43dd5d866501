"""Conversations that have already been held: generated, labelled, or logged by an agent."""
