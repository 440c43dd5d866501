"""Memories of earlier tasks, each of which wraps any retriever."""
