"""From text to semantic graphs, and from graphs to language models."""

from semgraft import moved
from semgraft.api import convert, evaluate, load, parse, score, train
from semgraft.datasets.audit import check
from semgraft.errors import InputError, SemgraftError
from semgraft.graph import Edge, Graph, Node
from semgraft.parsers.running import parse_all

__version__ = "0.1.0"

__all__ = [
    "Edge",
    "Graph",
    "InputError",
    "Node",
    "SemgraftError",
    "check",
    "convert",
    "evaluate",
    "load",
    "parse",
    "parse_all",
    "score",
    "train",
]

moved.install()
