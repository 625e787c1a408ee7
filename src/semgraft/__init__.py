"""From text to semantic graphs, and from graphs to language models."""

from importlib import import_module
from typing import TYPE_CHECKING

from semgraft import threads  # noqa: F401  # isort: skip
from semgraft import formats, graph, importing
from semgraft.api import evaluate, load, parse, score, train
from semgraft.datasets.audit import check
from semgraft.datasets.conversion import convert
from semgraft.draw.svg import to_svg
from semgraft.errors import InputError, SemgraftError
from semgraft.graph import Edge, Graph, Node
from semgraft.io.text import using_encoding
from semgraft.lm.bench import parsing
from semgraft.parsers.answers import answers, parse_file
from semgraft.parsers.exporting import export
from semgraft.parsers.running import load_parser, parse_all, parse_document, rules
from semgraft.results.comparison import compare

# These calls are slow to import, so they wait for their first use, as all subpackages do.
_LATER = {
    "divergence": "datasets.splitting",
    "language": "datasets.languages",
    "realise": "parsers.grammar.generation",
    "sample": "parsers.grammar.generation",
    "split": "datasets.splitting",
    "sweep": "experiments.sweep",
}

if TYPE_CHECKING:
    from semgraft import datasets, experiments, lm, parsers, report, slices
    from semgraft.datasets.languages import language
    from semgraft.datasets.splitting import divergence, split
    from semgraft.experiments.sweep import sweep
    from semgraft.parsers.grammar.generation import realise, sample
else:

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module 'semgraft' has no attribute {name!r}")
        return getattr(import_module(f"semgraft.{_LATER[name]}"), name)


__version__ = "0.1.0"

__all__ = [
    "Edge",
    "Graph",
    "InputError",
    "Node",
    "SemgraftError",
    "answers",
    "check",
    "compare",
    "convert",
    "datasets",
    "divergence",
    "evaluate",
    "experiments",
    "export",
    "language",
    "lm",
    "load",
    "parse",
    "parse_all",
    "parse_document",
    "parse_file",
    "parsers",
    "realise",
    "report",
    "rules",
    "sample",
    "score",
    "slices",
    "split",
    "sweep",
    "train",
    "using_encoding",
]

graph.render_with(formats.write, to_svg)
parsing.open_parsers_with(load_parser)
importing.install()
