"""Graph memory: records what each turn stated, how its terms are related, and what was revised later."""
