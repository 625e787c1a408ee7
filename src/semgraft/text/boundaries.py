"""Where English words and sentences end, in the cases that a treebank shows too seldom to learn.

All of it takes folded text. A *chunk* is a run of characters with no white space in it.
"""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from semgraft.text.english import ADDRESS, OPENERS, is_english

_LEADING = re.compile(
    r"""(Mr|Mrs|Ms|Mx|Messrs|Mme|Mlle|Dr|Drs|Prof|Profs|Rev|Revd|Fr|Hon|Pres|Gov|Sen|Rep|Amb|Gen|Col
    |Maj|Capt|Cpt|Lt|Lieut|Sgt|Cpl|Pvt|Adm|Cmdr|Brig|Supt|Insp|Det|Atty|Asst|Mt|vs?|cf|Cf|viz
    |e\.g|E\.g|i\.e|I\.e|approx|ca|incl|esp)\.""",
    re.VERBOSE,
)
"""Abbreviations that something must follow."""
_BEFORE_NUMBER = re.compile(
    r"(nos?|figs?|vols?|pp?|ch|chap|sec|eqs?|art|tab|ex|op|para|tel)\.", re.I
)
_CLOSING = re.compile(
    r"""(Inc|Ltd|Co|Corp|Bros|Jr|Sr|Esq|St|Ave|Blvd|Rd|Ft|Dept|Univ|Assn|Assoc|Inst|Natl|Intl|Ph\.D
    |etc|al|Jan|Feb|Apr|Aug|Sept?|Oct|Nov|Dec|[A-HJ-Z]|([A-Za-z]\.)+[A-Za-z])\.""",
    re.VERBOSE,
)
"""Abbreviations that may end a sentence too."""
_CITATION = r"(?:\[[^\[\]]{1,25}\]|[⁰¹²³⁴-⁹])"
_CITED_END = re.compile(rf"""(?<=[.?!])(["')]*)(?:{_CITATION}| \[\d+\])+$""")
_NUMBERED = re.compile(r"(\[\d+\])+")
_SEAM = re.compile(
    rf"""((?<![A-Za-z])[A-Za-z]{{2,}}|\d)[)"']*([.?!]+)[)"']*{_CITATION}*(?=([A-Z][a-z]*)\b(?!\())"""
)
_NAME = re.compile(r"""["'(\[_]*([A-Za-z]*)""")
_APART = re.compile(
    r"""
      (?<=[A-Za-z]{2}) [,;!?]+ (?=[A-Za-z]{2})
    | (?<=[\w.,;:!?"')\]]) \[ (?=\w) | (?<=\w) \] (?=\[|$) | (?<=\w{3}) ["()] (?=\w{3})
    | (?<=[.,;:!?]) [⁰¹²³⁴-⁹]+
    """,
    re.VERBOSE,
)
_STOP = re.compile(r"""(?<![\w.])([A-Za-z]+|\d+)\.(?=["')]*(?:\[|[^\x00-\x7f]))""")
_DOTTED = re.compile(r"\.\w")
_SIGN = re.compile("[\U0001f1e6-\U0001f1ff]{2}|[–—]+|…[….]*|.")
"""A flag, a dash, an ellipsis, or any other character."""


def is_abbreviation(word: str) -> bool:
    return any(kind.fullmatch(word) for kind in (_LEADING, _CLOSING))


@lru_cache(30_000)
def word_starts(chunk: str) -> tuple[int, ...]:
    """The places in a chunk where a word must start: each mark stands apart from its neighbours."""
    marks = []
    if not chunk.isascii():
        marks += [run.span() for run in _SIGN.finditer(chunk) if _is_mark(run[0][0])]
    if not ADDRESS.search(chunk):
        marks += [found.span() for found in _APART.finditer(chunk)]
        marks += [seam.span(2) for seam in _seams(chunk)]
        stops = (stop for stop in _STOP.finditer(chunk) if not is_abbreviation(stop[0]))
        marks += [(stop.end() - 1, stop.end()) for stop in stops]
    return tuple(sorted({end for mark in marks for end in mark if 0 < end < len(chunk)}))


def sentence_starts(chunk: str) -> list[int]:
    """The places in a chunk where a sentence may start although no space was typed."""
    return [] if ADDRESS.search(chunk) else [seam.end() for seam in _seams(chunk)]


def without_citations(sentence: str) -> str:
    """A sentence without the marks, such as `[4]`, that follow its full stop."""
    cut = max(0, len(sentence) - 200)
    return sentence[:cut] + _CITED_END.sub(r"\1", sentence[cut:])


def ends_sentence(left: str, right: str) -> bool | None:
    """Whether a sentence ends between two chunks, or None where no rule says."""
    if left[-1] in ".?!]" and _NUMBERED.fullmatch(right):
        return False
    if left[-1] != ".":
        return None
    word, following = left.lstrip("\"'([_"), _NAME.match(right)[1]  # type: ignore[index]
    opens = following.istitle() and following.lower() in OPENERS and not is_abbreviation(right)
    if _LEADING.fullmatch(word):
        return None if opens and word[0].isupper() else False
    if _BEFORE_NUMBER.fullmatch(word) and right[0].isdigit():
        return False
    if not _CLOSING.fullmatch(word):
        return None
    if opens:
        return True if len(word) > 2 else None
    return None if following.istitle() and is_english(following.lower()) else False


def _seams(chunk: str) -> list[re.Match[str]]:
    """As in `early.The`; not in `System.Console` or `Mr.Smith`."""
    return [
        seam
        for seam in _SEAM.finditer(chunk)
        if not is_abbreviation(seam[1] + seam[2])
        and chunk[seam.start() - 1 : seam.start()] not in (".", "_")
        and not _DOTTED.match(chunk, seam.end(3))
        and (seam[3].lower() in OPENERS or (len(seam[3]) > 2 and _is_plain(seam[1])))
    ]


def _is_plain(word: str) -> bool:
    return word.islower() and is_english(word)


def _is_mark(character: str) -> bool:
    category = unicodedata.category(character)
    return not character.isascii() and (category[0] == "P" or category in ("So", "Sc"))
