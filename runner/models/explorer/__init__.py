"""The rule-based strategies that the simulated model follows."""
