"""Right answers, from sources that no arm uses."""
