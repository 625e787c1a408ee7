"""Predicates that the grammar's semantic interface has, in place of those that a network spells."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, starmap
from typing import NamedTuple

from semgraft.formats.synopses import ARGUMENT, synopses
from semgraft.parsers.english.frames import Frame, GraphTables
from semgraft.parsers.english.scopes import BARE, SCOPAL, is_quantifier, part_of_speech
from semgraft.text.english import OPENERS, lemmas

_ENTRY = re.compile(r"\s*(\S+) : (ARG0 .*)\.")
_PREFIXED = re.compile(r"(un|re|co(?:unter)?|pre|post|mis|non|anti|cross|mid)-?(.{3,})")
_INDEFINITE = re.compile("(no|some|any|every)(body|one|thing)")
_BRITISH = re.compile(r"(?<=\w{3})(is(?=e|ing|ation)|our)")
_UNKNOWN = "_u_unknown"
_OPEN = ("n", "v", "a")
_PARTICLES = {
    *("along", "apart", "around", "aside", "away", "back", "down", "forth", "off", "out", "over"),
    *("through", "together", "up"),
}
PREPOSITIONS = {
    *("about", "after", "at", "by", "for", "from", "in", "into", "of", "on", "to", "with"),
}

# What a choice costs, in the network's log-probabilities.
_OTHER_SENSE = 2.0
_UNSEEN = 0.5
_NO_PREPOSITION = 1.5
_NOT_A_WORD = 4.0
_NOT_A_NAME = 8.0


class Sense(NamedTuple):
    predicate: str | None
    cost: float
    roles: dict[str, str]
    """The sorts that each role may have. Empty if the interface does not say."""
    obligatory: frozenset[str] = frozenset()
    marker: str = ""
    """The particle or preposition that its name has, if the sentence should have it too."""

    def admits(self, role: str) -> bool:
        return not self.roles or role in self.roles or role == BARE

    def takes(self, role: str, clause: bool) -> bool:
        """Whether the interface lists a clause for the role, or else a noun."""
        return not self.roles or not {*self.roles.get(role, "")}.isdisjoint(
            "hpu" if clause else "xipu"
        )

    def marks(self, preposition: str) -> bool:
        """Whether a noun's argument may follow this preposition."""
        named = re.split("[-_]", str(self.predicate))[3:]
        return self.admits("ARG1") and preposition in ("of", *named)

    def posts(self, role: str, sort: str) -> tuple[str, ...]:
        """Those by which the role may reach a node of this sort."""
        # Many more verbs take a clause for their object than the grammar lists.
        sorts = (self.roles.get(role, "u") + "h" * (role == "ARG2")) * self.admits(role)
        return ("EQ",) if role == BARE else _posts(sorts, sort == "x")


def read_interface(lines: Iterable[str]) -> dict[str, str]:
    """From `.smi` files: each predicate's synopses, as `ARG0 e, ARG1 x, [ ARG2 x | ARG0 e, …`."""
    found = defaultdict[str, dict[str, None]](dict)
    for line in lines:
        if entry := _ENTRY.fullmatch(line.rstrip()):
            found[entry[1]][", ".join(m[0] for m in ARGUMENT.finditer(entry[2]))] = None
    return {predicate: " | ".join(own) for predicate, own in found.items()}


class Lexicon:
    def __init__(self, tables: GraphTables) -> None:
        self.tables, self._of_word = tables, defaultdict[str, list[str]](list)
        for predicate in tables.interface:
            self._of_word[_word(predicate)].append(predicate)
        self._senses = lru_cache(30_000)(self._with_markers)

    def senses(self, bundle: int, form: str, sentence: set[str]) -> list[list[Sense]]:
        """What each frame on this word may be, cheapest first, in a sentence of these words."""
        senses, markers = self._senses(bundle, form)
        absent = markers - sentence
        return [_without(absent, own) for own in senses] if absent else senses

    def _with_markers(self, bundle: int, form: str) -> tuple[list[list[Sense]], set[str]]:
        senses = self._all_senses(bundle, form)
        return senses, {sense.marker for own in senses for sense in own} - {""}

    def _all_senses(self, bundle: int, form: str) -> list[list[Sense]]:
        frames = [self.tables.frames[number] for number in self.tables.bundles[bundle]]
        if not self.tables.interface:
            return [[Sense(self.tables.spell(frame, form)[0], 0.0, {})] for frame in frames]
        form, settled = "+".join(form.lower().split()), {}
        # `unclear` may be `_un-_a_neg` and `_clear_a_of`.
        if (parts := _PREFIXED.fullmatch(form)) and sum(bool(f.around) for f in frames) > 1:
            named = {frame: f"{parts[1]}-".join(frame.around) for frame in frames if frame.around}
            settled = {f: name for f, name in named.items() if name in self.tables.interface}
            form = parts[2] if settled else form
        if parts := _INDEFINITE.fullmatch(form):
            # A network that has seldom met `nobody` may take it for `everybody`.
            quantifier = "every_q" if parts[1] == "every" else f"_{parts[1]}_q"
            settled = {
                f: quantifier
                for f in frames
                if f.label != "proper_q" and is_quantifier(f.label or "*".join(f.around or ()))
            }
        no_name = _NOT_A_NAME * (len(form) > 3 and form in OPENERS)
        return [
            self._of_frame(frame, form)
            if frame.around and frame not in settled
            else [self.sense(settled.get(frame, frame.label), no_name * (frame.label == "named"))]
            for frame in frames
        ]

    def _of_frame(self, frame: Frame, form: str) -> list[Sense]:
        """The interface's predicates for the word, and last of all the form for an unknown one."""
        after = frame.around[1] if frame.around else ""
        part, guessed = part_of_speech(f"_*{after}"), after.endswith(_UNKNOWN)
        found: dict[str, float] = {}
        for lemma in self._lemmas(frame, form, part):
            later = bool(found) / 2
            for predicate in self._of_word.get(f"_{lemma}_{part}", ()):
                other = guessed or predicate != f"_{lemma}{after}"
                found.setdefault(predicate, _OTHER_SENSE * (other + later))
        if guessed:
            unknown = Sense(f"_{form}{after}", _NOT_A_WORD * bool(found), {})
        else:
            cost = _NOT_A_WORD * (1 + (bool(found) or part not in _OPEN))
            unknown = Sense(f"_{form}/{_tag(form, part)}{_UNKNOWN}", cost, {})
        return sorted([*starmap(self.sense, found.items()), unknown], key=lambda sense: sense.cost)

    def _lemmas(self, frame: Frame, form: str, part: str) -> Iterator[str]:
        speller, (slot, _) = self.tables.speller, frame.lemma_slot
        family = f"_*_{part}+"
        if not slot.endswith(_UNKNOWN) and form in speller.seen[slot]:
            yield speller.seen[slot][form]
        if form in speller.seen.get(family, ()):
            yield speller.seen[family][form]
        american = _BRITISH.sub(lambda found: "iz" if found[0] == "is" else "or", form)
        for spelling in dict.fromkeys(
            (form, form.replace("-", "+"), form.replace("-", ""), american)
        ):
            yield from lemmas(spelling, part, inflected=part != "a") if part in _OPEN else ()
            yield spelling
        if part == "a" and form.endswith("ly"):
            yield from (form[:-2], form[:-1] + "e", form[:-3] + "y", form[:-4])

    def sense(self, predicate: str | None, cost: float = 0.0) -> Sense:
        written = self.tables.interface.get(predicate or "", "")
        if part_of_speech(predicate) not in _OPEN or not written:
            return Sense(predicate, cost, *_roles(written))
        _, lemma, part, *name = str(predicate).split("_")
        seen = lemma in self.tables.speller.values.get("_".join(["_*", part, *name]), ())
        marker = re.split("[-+]", name[0])[0] if name and part == "v" else ""
        # Training shows which prepositions may go unsaid, as that of `_speak_v_to` does.
        needed = marker in _PARTICLES or (marker in PREPOSITIONS and not seen)
        if cost:  # Among senses that the network did not ask for, the usual ones come first.
            cost += _UNSEEN * (not seen) + _UNSEEN / 4 * (name != ["1"])
        return Sense(predicate, cost, *_roles(written), marker if needed else "")


def _without(absent: set[str], senses: list[Sense]) -> list[Sense]:
    """A sense needs its particle, and pays for the lack of its preposition."""
    paid = (
        sense._replace(cost=sense.cost + _NO_PREPOSITION) if sense.marker in absent else sense
        for sense in senses
        if sense.marker not in absent or sense.marker not in _PARTICLES
    )
    return sorted(paid, key=lambda sense: sense.cost)


@cache
def _roles(written: str) -> tuple[dict[str, str], frozenset[str]]:
    """What any of the synopses allows, and what they all demand."""
    sorts = defaultdict[str, str](str)
    for _, role, sort in chain(*synopses(written)):
        sorts[role] += sort
    demands = ({role for optional, role, _ in own if not optional} for own in synopses(written))
    return dict(sorts), frozenset(set.intersection(*demands))


@cache
def _posts(sorts: str, instance: bool) -> tuple[str, ...]:
    """In the grammar's sorts `i` is `e` or `x`, `p` is `h` or `x`, and `u` is any."""
    plain = not {*sorts}.isdisjoint("xipu" if instance else "eiu")
    return ("EQ", "NEQ") * plain + SCOPAL * (not instance and not {*sorts}.isdisjoint("hpu"))


def _word(predicate: str) -> str:
    """Without its sense."""
    return "_".join(predicate.split("_", 3)[:3])


def _tag(form: str, part: str) -> str:
    """The Penn tag that the grammar puts in an unknown word's predicate."""
    if part == "v":
        endings = {"ing": "vbg", "ed": "vbd", "s": "vbz", "": "vb"}
    elif part == "n":
        endings = {"ss": "nn", "us": "nn", "s": "nns", "": "nn"}
    else:
        endings = {"ly": "rb", "": "jj"}
    return next(tag for ending, tag in endings.items() if form.endswith(ending))
