"""What a memory may know before each item, and whether that gives the answer away."""
