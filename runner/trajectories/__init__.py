"""Agent trajectories: read from logs and conversation files, or generated from a seed."""
