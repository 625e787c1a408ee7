"""Types: which sources are still open, and what each asks of its filler."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from graphlib import TopologicalSorter

from msgspec import Struct


class Type(Struct, frozen=True, order=True, gc=False, cache_hash=True, array_like=True):
    """A DAG over source names. What stands below a source is its request.

    Example:
        >>> control = Type.of({"s": [], "o": ["s"]})
        >>> print(control, control.origins, control.request("o"))
        [o[s], s] ('o',) [s]
        >>> print(control.apply("o", Type.of({"s": []})), control.apply("s", Type()))
        [s] None
    """

    below: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each source with all that lie below it. Both are sorted, so equal types compare equal."""

    @classmethod
    def of(cls, children: Mapping[str, Iterable[str]]) -> Type:
        """From each source's children. A cycle is a `ValueError`."""
        direct = {name: tuple(own) for name, own in children.items()}
        below: dict[str, set[str]] = {}
        for name in TopologicalSorter(direct).static_order():
            below[name] = {x for child in direct.get(name, ()) for x in (child, *below[child])}
        return cls(tuple((name, tuple(sorted(below[name]))) for name in sorted(below)))

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.below)

    @property
    def origins(self) -> tuple[str, ...]:
        """The sources that no other requests. Only they can be filled."""
        requested = {name for _, own in self.below for name in own}
        return tuple(name for name in self.sources if name not in requested)

    def request(self, source: str) -> Type:
        """The type that the source's filler must have."""
        wanted = dict(self.below)[source]
        return Type(tuple(entry for entry in self.below if entry[0] in wanted))

    def without(self, filled: Collection[str]) -> Type | None:
        """What is left once these are filled, if some order fills each as an origin."""
        left = tuple(entry for entry in self.below if entry[0] not in filled)
        if len(left) + len(filled) != len(self.below):
            return None
        return None if any(name in filled for _, own in left for name in own) else Type(left)

    def apply(self, source: str, argument: Type) -> Type | None:
        """The type of `APP_source(self, argument)`, or None where that is not defined."""
        left = self.without([source])
        return left if left is not None and self.request(source) == argument else None

    def modify(self, source: str, modifier: Type) -> Type | None:
        """The type of `MOD_source(self, modifier)`, or None where that is not defined."""
        shared = modifier.apply(source, Type())
        return self if shared is not None and set(shared.below) <= set(self.below) else None

    def __str__(self) -> str:
        parts = (f"{name}{self.request(name)}" if own else name for name, own in self.below)
        return f"[{', '.join(parts)}]"
