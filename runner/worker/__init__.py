"""The code that runs in an arm's process. Its imports count toward the arm's cost, so it has few."""
