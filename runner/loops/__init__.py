"""The loops that put items to an arm."""
