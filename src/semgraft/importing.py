"""Paths that work with no import of their own: any submodule, and whatever has moved."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from semgraft.moved import MOVED

_MOVED = {f"semgraft.{old}": f"semgraft.{new}" for old, new in MOVED.items()}
# A moved name is looked for in whichever module its old one has become.
_MOVED_NAMES = {
    (_MOVED.get(module, module), name): _MOVED[f"{module}:{name}"]
    for module, name in (old.split(":") for old in _MOVED if ":" in old)
}


def install() -> None:
    """Extend semgraft's modules: those that are loaded already, and all later ones."""
    sys.meta_path.insert(0, _Finder())
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "semgraft":
            _extend(module)


def _extend(module: ModuleType) -> None:
    owner, own_getattr = module.__name__, vars(module).get("__getattr__")
    is_package = "__path__" in vars(module)

    def find(name: str) -> Any:
        if (owner, name) in _MOVED_NAMES:
            home, new_name = _MOVED_NAMES[owner, name].split(":")
            return getattr(import_module(home), new_name)
        try:
            if own_getattr is None:
                raise AttributeError(f"module {owner!r} has no attribute {name!r}")
            return own_getattr(name)
        except AttributeError:
            if is_package and name.isidentifier() and find_spec(f"{owner}.{name}"):
                return import_module(f"{owner}.{name}")
            raise

    if is_package or any(owner == old for old, _ in _MOVED_NAMES):
        vars(module)["__getattr__"] = find


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _MOVED:
            return ModuleSpec(name, _Alias(name, ""))
        spec = PathFinder.find_spec(name, path) if name.startswith("semgraft.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Extending(name, spec.loader.path)
        return spec


class _Alias(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(_MOVED[self.name])


class _Extending(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _extend(module)
