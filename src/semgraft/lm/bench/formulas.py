"""SyntaxGym's formulas, such as `(5;%ambiguous%) > (5;%plain%)`. They are parsed, never run."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cache
from itertools import accumulate
from typing import Any

from semgraft.errors import InputError

TOLERANCE = 0.001
"""How many bits apart the sides of `=` may be."""
MAX_DEPTH = 50

Region = tuple[str, int | None]
"""A condition and a region's number. None is the whole sentence."""
Surprisals = Mapping[Region, float]

_REGION = re.compile(r"\(\s*([0-9]{1,9}|\*)\s*;\s*%([^%]+)%\s*\)")
_GRAMMAR = rf"""
    any: all ("|" all)*
    all: claim ("&" claim)*
    ?claim: sum "<" sum -> below | sum ">" sum -> above | sum "=" sum -> equal
          | "[" any "]" | "(" any ")"
    sum: ("+"? operand | minus) ("+" operand | minus)*
    minus: "-" operand
    ?operand: NUMBER | REGION | "[" sum "]" | "(" sum ")"
    NUMBER: /[0-9]+\.?[0-9]*|\.[0-9]+/
    REGION: /{_REGION.pattern}/
    %ignore /\s+/
"""
_VALUES: dict[str, Callable[[list[float]], float]] = {
    "any": max,
    "all": min,
    "below": lambda sides: sides[1] - sides[0],
    "above": lambda sides: sides[0] - sides[1],
    "equal": lambda sides: TOLERANCE - abs(sides[0] - sides[1]),
    "sum": sum,
    "minus": lambda operands: -operands[0],
}
"""Each rule's value from those of its parts: bits, or for a claim its margin."""
_WANTED = {
    "NUMBER": "a region, a number or a bracket",
    "RSQB": "']'",
    "RPAR": "')'",
    "LESSTHAN": "a comparison",
}
"""What an error asks for: the first of these tokens that could have come next."""
_FIX = "A formula compares regions, as in [(2;%a%) + (3;%a%)] < (2;%b%), with < > = + - & |."


class Formula:
    def __init__(self, text: str) -> None:
        from lark import UnexpectedInput

        self.text = text
        self.regions = [(_region(found), found.start()) for found in _REGION.finditer(text)]
        """The regions that it names, each with its column."""
        bare = _REGION.sub(lambda found: " " * len(found[0]), text)
        depths = [*accumulate((mark in "[(") - (mark in "])") for mark in bare)]
        if MAX_DEPTH + 1 in depths:
            cause = f"brackets nest deeper than the limit of {MAX_DEPTH}"
            raise self.error(cause, depths.index(MAX_DEPTH + 1))
        try:
            self._tree = _parser().parse(text)
        except UnexpectedInput as error:
            at_end = str(getattr(error, "token", None)) == ""
            column = len(text.rstrip()) if at_end else error.pos_in_stream or 0
            accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
            causes = (f"{what} should come here" for t, what in _WANTED.items() if t in accepted)
            cause = next(causes, f"'{text[column : column + 1]}' cannot stand here")
            raise self.error(cause, column) from None

    def margin(self, surprisals: Surprisals) -> float:
        """By how many bits it holds. It holds only if that is above zero."""

        def value(node: Any) -> float:
            if not isinstance(node, str):
                return _VALUES[node.data]([*map(value, node.children)])
            return surprisals[_region(found)] if (found := _REGION.match(node)) else float(node)

        return value(self._tree)

    def error(self, cause: str, column: int, fix: str = _FIX) -> InputError:
        return InputError(f"in a formula, {cause}", fix, excerpt=self.text, column=column)


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, start="any", parser="lalr")


def _region(found: re.Match[str]) -> Region:
    return found[2], None if found[1] == "*" else int(found[1])
