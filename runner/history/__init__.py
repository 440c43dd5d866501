"""Conversations' histories: what a policy keeps of them, and what a cache would make of that."""
