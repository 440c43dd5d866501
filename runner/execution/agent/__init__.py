"""An agent's conversation, with its tools and workspace."""
