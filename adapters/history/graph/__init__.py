"""Graph memory: what each turn stated, how its terms hang together, and what has been revised since."""
