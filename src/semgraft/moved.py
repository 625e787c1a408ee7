"""Where modules and names of earlier releases live now. Their old paths keep working."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# A row moves a module, "old": "new", or one name, "old:name": "new:name".
MOVED = {
    "evaluations": "results.evaluations",
    "experiments.tabular": "io.tables",
    "formats.alignment": "formats.logical.alignment",
    "formats.cogs": "formats.logical.cogs",
    "formats.conjuncts": "formats.logical.conjuncts",
    "formats.recogs": "formats.logical.recogs",
    "formats.rows": "formats.logical.rows",
    "formats.text": "io.text",
    "formats.tokens": "text.tokens",
    "formats.varfree": "formats.logical.varfree",
    "parsers.base": "parsers.protocols",
    "parsers.fitting": "parsers.torch_training",
    "parsers.gold": "parsers.logical.gold",
    "parsers.lexicon": "parsers.logical.lexicon",
    "parsers.loading": "parsers.running",
    "parsers.neural.spelling": "text.lemmas",
    "parsers.sequences": "parsers.logical.seq2seq",
    "parsers.stand_ins": "parsers.logical.stand_ins",
    "parsers.tagging": "parsers.logical.tagging",
    "parsers.words": "text.words",
    "runs.files": "io.files",
}


def install() -> None:
    """Answer for the old paths from now on, in the modules that are loaded already too."""
    sys.meta_path.insert(0, _Finder())
    for name, module in list(sys.modules.items()):
        if name in _OLD_ATTRIBUTES:
            _add_old_attributes(module)


def _full(path: str) -> str:
    return f"semgraft.{path}".removesuffix(".")


def _old_attributes() -> dict[str, dict[str, str]]:
    """For each of today's modules, the attributes that it has lost and where they are."""
    table: dict[str, dict[str, str]] = {}
    for old, new in MOVED.items():
        owner, _, name = old.rpartition(":" if ":" in old else ".")
        table.setdefault(_full(MOVED.get(owner, owner)), {})[name] = new
    return table


_OLD_ATTRIBUTES = _old_attributes()


def _add_old_attributes(module: ModuleType) -> None:
    moved = _OLD_ATTRIBUTES[module.__name__]
    own_getattr = vars(module).get("__getattr__")

    def find(name: str) -> Any:
        if name in moved:
            path, _, attribute = moved[name].partition(":")
            home = import_module(_full(path))
            return getattr(home, attribute) if attribute else home
        if own_getattr is None:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return own_getattr(name)

    vars(module)["__getattr__"] = find


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("semgraft.") and name.removeprefix("semgraft.") in MOVED:
            return ModuleSpec(name, _Alias())
        spec = PathFinder.find_spec(name, path) if name in _OLD_ATTRIBUTES else None
        if spec and spec.origin:
            spec.loader = _WithOldAttributes(name, spec.origin)
        return spec


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        new = MOVED[module.__name__.removeprefix("semgraft.")]
        sys.modules[module.__name__] = import_module(_full(new))


class _WithOldAttributes(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_old_attributes(module)
