"""The models that a conversation can be held with."""
