"""The agent loop, with its tools and its workspace."""
