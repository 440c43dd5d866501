"""Memories of earlier tasks. Each works on top of any retriever."""
