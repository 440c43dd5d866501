"""Makes bug-fix tasks from a repository's history."""
