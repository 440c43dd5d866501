"""Money: prices, and the usage in other programs' logs. Nothing here is in a cell's key."""
