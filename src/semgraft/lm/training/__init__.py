"""Fitting a head, and the model under it if asked."""
