"""A local proxy that meters an outside agent's requests."""
