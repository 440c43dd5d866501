"""One conversation: its loop, its tools and its workspace."""
