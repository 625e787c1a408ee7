"""Evaluating a stored model, and storing the result."""
