"""Sweeps, and the reproductions of the two papers."""
