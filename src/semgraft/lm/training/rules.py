"""Which version of the slice rules a run follows. A folder keeps the one that it began with."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from semgraft.errors import InputError, log
from semgraft.lm.settings import Settings, choose_settings
from semgraft.slices.files import TaggedSlices
from semgraft.slices.relatives import NEWEST_RULES
from semgraft.store.folder import MODEL_FILE, RUN_FILE, read_manifest


def settle_rules(
    settings: Settings, out: str | Path, tagged: TaggedSlices | None = None
) -> tuple[Settings, int]:
    """The settings with `slice_rules` filled in, and its value. A new run follows its files."""
    otherwise = min(tagged.rules if tagged else (), default=NEWEST_RULES)
    rules = choose_rules(settings.slice_rules, [rules_of_run(Path(out))], Path(out), otherwise)
    if tagged:
        tagged.warn_unless(rules)
    return choose_settings(settings, None, slice_rules=rules), rules


def rules_of_run(folder: Path) -> int | None:
    """Those of the language model or study in a folder, finished or not, if there is one."""
    for name in (MODEL_FILE, RUN_FILE):
        if (folder / name).is_file():
            return read_manifest(folder / name).recipe.settings.get("slice_rules")
    return None


def choose_rules(
    asked: int | None, stored: Iterable[int | None], folder: Path, otherwise: int = NEWEST_RULES
) -> int:
    """The version that is asked for, or else that of the folder's runs. They must all agree."""
    found = [rules for rules in stored if rules is not None]
    chosen = asked or (found[0] if found else otherwise)
    for rules in found:
        if rules != chosen:
            cause = f"holds a run with other settings (slice_rules is {rules}, not {chosen})"
            raise InputError(cause, "Choose another --out, or repeat its settings.", path=folder)
    if found and not asked and chosen != NEWEST_RULES:
        log.info("%s keeps version %s of the slice rules", folder, chosen)
    return chosen
