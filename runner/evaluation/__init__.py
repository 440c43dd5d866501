"""What is asked and how it is judged: items, gold, metrics and gate rules."""
