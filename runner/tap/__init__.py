"""A loopback proxy that records what an outside agent is billed, and the arm that drives one."""
