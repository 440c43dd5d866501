"""The sources of right answers."""
