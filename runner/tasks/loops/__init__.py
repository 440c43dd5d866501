"""The loops that put a task's items to an arm."""
