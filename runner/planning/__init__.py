"""From overrides to cells: compose the grid, load its inputs, fingerprint each point."""
