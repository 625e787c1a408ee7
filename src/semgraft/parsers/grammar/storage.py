"""Reading a stored grammar of any version."""

from __future__ import annotations

from typing import Any

import msgspec

from semgraft.errors import InputError
from semgraft.parsers.grammar.rules import VERSION, Grammar
from semgraft.store.folder import StoredModel

GRAMMAR_FILE = "grammar.json"


def read_grammar(stored: StoredModel) -> Grammar:
    content = stored.json(GRAMMAR_FILE, dict[str, Any])
    version = content.setdefault("version", 1)
    if version not in range(1, VERSION + 1):
        raise InputError(
            "holds a grammar of a later release", "Upgrade semgraft.", path=stored.path
        )
    try:
        if version == 1:
            for rule in content["rules"]:
                rule[3] = [each if isinstance(each, str) else _slot(*each) for each in rule[3]]
        return msgspec.convert(content, Grammar, str_keys=True)
    except (msgspec.ValidationError, LookupError, TypeError) as error:
        cause = f"{GRAMMAR_FILE} is damaged: {error}"
        raise InputError(cause, "Train the model again.", path=stored.path) from None


def _slot(
    role: str, type: str, inverse: bool, binds: str, lacks: str, shares: str, *rest: Any
) -> Any:
    """In version 1, a phrase lacked one role at most."""
    return [role, type, inverse, binds, [[lacks, shares]] if lacks else [], *rest]
