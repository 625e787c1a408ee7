"""Tree algorithms on plain arrays."""
