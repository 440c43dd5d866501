"""Immutable cells and the runs that pin them."""
