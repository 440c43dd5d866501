# Nothing is carried from one item to the next.
