"""The loops that run a task's items against an arm."""
