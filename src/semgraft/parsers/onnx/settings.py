"""What an exported model keeps of how it was made."""

from __future__ import annotations

from msgspec import Struct

from semgraft.parsers.english.pieces import Reading


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    reading: Reading = Reading(512, spacing=True, by_units=True)
    decoder: str = "unrestricted"
