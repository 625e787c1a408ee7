"""The syntax that COGS and ReCOGS share: predications joined by `AND` or `;`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.formats.logical import refuse_oversize

_SEPARATOR = re.compile(r"\)\s*(?:;|AND|[Aa]nd\b|∧)")
_LAMBDA = re.compile(r"\s*(?:LAMBDA|lambda|λ)\s*([^\s.()]+)\s*\.")
_CONJUNCT = re.compile(r"(\*?)([^(),;*=]+)\(([^(),;*=]+)(?:,([^(),;*=]+))?")
_SPACE_IN_NAME = re.compile(r"[^\s._*(,]\s+[^\s._*(,]")


class Conjunct(NamedTuple):
    definite: bool
    predicate: str
    """Without spaces: `cat`, `cake.nmod.on`."""
    first: str
    second: str | None


def split_lambdas(form: str) -> tuple[list[str], str]:
    """The variables that a primitive's `LAMBDA`s bind, and the rest of its form."""
    variables, start = [], 0
    while bound := _LAMBDA.match(form, start):
        variables.append(bound[1])
        start = bound.end()
    return variables, form[start:]


def is_bare_constant(form: str) -> bool:
    return re.fullmatch(r"[^\s(),;*=]+", form) is not None


def parse_conjuncts(form: str) -> list[Conjunct]:
    body = form.rstrip("; ")
    parts = _SEPARATOR.split(body.removesuffix(")"))
    refuse_oversize(len(parts))
    conjuncts = []
    for part in parts:
        conjunct = _parse_conjunct(part)
        if conjunct is None:
            raise _malformed(form, form.find(part) + len(part) - len(part.lstrip()))
        conjuncts.append(conjunct)
    if not body.endswith(")"):
        raise _malformed(form, len(body))
    return conjuncts


@lru_cache(maxsize=1 << 15)
def _parse_conjunct(part: str) -> Conjunct | None:
    found = _CONJUNCT.fullmatch("".join(part.split()))
    if not found or _SPACE_IN_NAME.search(part) or "" in found[2].split("."):
        return None
    return Conjunct(bool(found[1]), found[2], found[3], found[4])


def _malformed(form: str, column: int) -> InputError:
    return InputError(
        "the logical form is malformed",
        "Each part is `name ( a )` or `name ( a , b )`, and parts are joined by `AND` or `;`.",
        excerpt=form,
        column=column,
    )
