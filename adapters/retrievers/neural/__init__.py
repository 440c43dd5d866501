"""Retrievers with pretrained models. They need the `neural` extra."""
