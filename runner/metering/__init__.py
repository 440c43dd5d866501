"""Token counts and the budget."""
