"""Quality metrics for one item."""
