"""History policies, which choose the earlier messages that go into a request."""
