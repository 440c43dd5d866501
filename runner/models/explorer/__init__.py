"""How the simulated model explores."""
