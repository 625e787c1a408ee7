"""The reproduction of the graph-slice paper, on open data."""

from semgraft.experiments.slices.run import reproduce

__all__ = ["reproduce"]
