"""What a parser's package declares, and the job that it is trained on."""

from __future__ import annotations

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Protocol

from msgspec import Struct

from semgraft.errors import InputError, log, naming_extras, require_extra
from semgraft.graph import Graph
from semgraft.parsers.protocols import Parser
from semgraft.parsers.sentences import MAX_TOKENS, too_long
from semgraft.scoring.equality import same_form
from semgraft.store.folder import Run, StoredModel

TABLES_FILE = "tables.json"


class Job(Struct, frozen=True):
    """What a parser is trained on, and where."""

    run: Run
    train: list[Graph]
    dev: list[Graph]
    device: str = "cpu"
    threads: int | None = None
    names: dict[str, str] = {}
    """The data arguments that gave `train` and `dev`, where they were names or paths."""

    def finish(self, files: dict[str, bytes], summary: dict[str, Any]) -> None:
        self.run.finish(files, {**summary, "rows": len(self.train), "data": self.names})


class ParserKind(Protocol):
    """A parser's package. Importing it does not import torch.

    One that never does says `USES_TORCH = False`, and then has no use for a device or threads.
    One whose settings depend on the data has `adapt(settings, graphs)`, which returns those to
    train with and to store.
    """

    SETTINGS: type[Struct]
    PRESETS: dict[str, dict[str, Any]]

    def train(self, job: Job, settings: Any) -> None:
        """Train, and finish the job's run. A kind that is only exported has none."""

    def load(self, stored: StoredModel, device: str) -> Parser: ...


def uses_torch(kind: ParserKind) -> bool:
    return getattr(kind, "USES_TORCH", True)


def deferred(target: str, *needs: str) -> Callable[..., Any]:
    """A kind's `train` or `load`, named as `module:function` and imported when it is called.

    `needs` are the optional dependencies that it would import only later.
    """

    @naming_extras()
    def call(*arguments: Any) -> Any:
        for module in needs:
            require_extra(module)
        return resolve_name(target)(*arguments)

    return call


def trainable(graphs: list[Graph], limit: int = MAX_TOKENS) -> list[Graph]:
    """The graphs that are short enough to train on. The others are named in a warning."""
    long = {at for at, graph in enumerate(graphs) if too_long(graph.text, limit)}
    if graphs and len(long) == len(graphs):
        raise InputError(f"every training sentence is past {limit} tokens", "Split them.")
    if long:
        rows = ", ".join(graphs[at].id for at in sorted(long)[:10])
        log.warning("left out %d training rows of over %d tokens: %s", len(long), limit, rows)
    return [graph for at, graph in enumerate(graphs) if at not in long]


def dev_scores(parser: Parser, dev: list[Graph]) -> dict[str, float]:
    if not dev:
        return {}
    predicted = parser.parse([graph.text for graph in dev])
    return {"accuracy": 100 * sum(map(same_form, dev, predicted)) / len(dev)}
