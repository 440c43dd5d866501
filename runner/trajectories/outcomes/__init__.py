"""Reads real runs that were made elsewhere: what each cost, and whether it solved its task."""
