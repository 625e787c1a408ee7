"""SyntaxGym's formulas, such as `(5;%ambiguous%) > (5;%plain%)`. They are parsed, never run."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from semgraft.errors import InputError

TOLERANCE = 0.001
"""How many bits apart the sides of `=` may be."""
MAX_DEPTH = 50

Region = tuple[str, int | None]
"""A condition and a region's number. None is the whole sentence."""
Surprisals = Mapping[Region, float]

_TOKEN = re.compile(
    r"\(\s*(?P<region>[0-9]{1,9}|\*)\s*;\s*%(?P<condition>[^%]+)%\s*\)"
    r"|(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)|\S"
)
_CLOSING = {"[": "]", "(": ")"}
_MARGINS: dict[str, Callable[[float, float], float]] = {
    "<": lambda left, right: right - left,
    ">": lambda left, right: left - right,
    "=": lambda left, right: TOLERANCE - abs(left - right),
}
_FIX = "A formula compares regions, as in [(2;%a%) + (3;%a%)] < (2;%b%), with < > = + - & |."


class _Term(NamedTuple):
    value: Callable[[Surprisals], float]
    """Bits; for a claim, its margin."""
    is_claim: bool
    column: int


class Formula:
    def __init__(self, text: str) -> None:
        self.text = text
        self.regions: dict[Region, int] = {}
        """The regions that it names, each with its column."""
        self._tokens, self._next = list(_TOKEN.finditer(text)), 0
        whole = self._alternatives(0)
        if self._peek():
            raise self.error(f"'{self._peek()}' cannot stand here", self._column())
        self._claim = self._checked(whole, is_claim=True)

    def margin(self, surprisals: Surprisals) -> float:
        """By how many bits it holds. It holds only if that is above zero."""
        return self._claim.value(surprisals)

    def error(self, cause: str, column: int, fix: str = _FIX) -> InputError:
        return InputError(f"in a formula, {cause}", fix, excerpt=self.text, column=column)

    def _alternatives(self, depth: int) -> _Term:
        return self._joined("|", max, lambda: self._joined("&", min, lambda: self._compare(depth)))

    def _joined(
        self, mark: str, decide: Callable[[list[float]], float], read: Callable[[], _Term]
    ) -> _Term:
        terms = [read()]
        while self._take(mark):
            terms.append(read())
        if len(terms) == 1:
            return terms[0]
        claims = [self._checked(term, is_claim=True) for term in terms]
        return _Term(lambda bits: decide([c.value(bits) for c in claims]), True, terms[0].column)

    def _compare(self, depth: int) -> _Term:
        left = self._sum(depth)
        mark = self._take(*_MARGINS)
        if not mark:
            return left
        left, right = self._checked(left), self._checked(self._sum(depth))
        margin = _MARGINS[mark]
        return _Term(lambda bits: margin(left.value(bits), right.value(bits)), True, left.column)

    def _sum(self, depth: int) -> _Term:
        column = self._column()
        terms = [(self._take("+", "-"), self._operand(depth))]
        while mark := self._take("+", "-"):
            terms.append((mark, self._operand(depth)))
        if len(terms) == 1 and not terms[0][0]:
            return terms[0][1]
        signed = [(-1 if mark == "-" else 1, self._checked(term)) for mark, term in terms]
        return _Term(lambda bits: sum(sign * t.value(bits) for sign, t in signed), False, column)

    def _operand(self, depth: int) -> _Term:
        column = self._column()
        if opening := self._take(*_CLOSING):
            if depth == MAX_DEPTH:
                raise self.error(f"brackets nest deeper than the limit of {MAX_DEPTH}", column)
            inner = self._alternatives(depth + 1)
            if not self._take(_CLOSING[opening]):
                raise self.error(f"'{_CLOSING[opening]}' should come here", self._column())
            return inner._replace(column=column)
        token = self._tokens[self._next] if self._peek() else None
        if token is None or not (token["number"] or token["region"]):
            raise self.error("a region, a number or a bracket should come here", column)
        self._next += 1
        if token["number"]:
            number = float(token["number"])
            return _Term(lambda _: number, False, column)
        region = (token["condition"], None if token["region"] == "*" else int(token["region"]))
        self.regions.setdefault(region, column)
        return _Term(lambda bits: bits[region], False, column)

    def _checked(self, term: _Term, is_claim: bool = False) -> _Term:
        if term.is_claim != is_claim:
            kinds = ("a comparison", "a number") if is_claim else ("a number", "a comparison")
            raise self.error("{} should come here, not {}".format(*kinds), term.column)
        return term

    def _peek(self) -> str:
        return self._tokens[self._next][0] if self._next < len(self._tokens) else ""

    def _column(self) -> int:
        return self._tokens[self._next].start() if self._peek() else len(self.text.rstrip())

    def _take(self, *marks: str) -> str:
        mark = self._peek()
        if mark not in marks:
            return ""
        self._next += 1
        return mark
