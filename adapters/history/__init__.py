"""History policies: which earlier turns go into a request."""
