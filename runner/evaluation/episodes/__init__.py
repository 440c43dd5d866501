"""Earlier tasks that a memory may learn from, their order in time, and leak detection."""
