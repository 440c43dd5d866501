"""A code graph built with tree-sitter."""
