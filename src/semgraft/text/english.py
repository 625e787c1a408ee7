"""The words of English: their lemmas, and whether a text is made of them.

`english.json.gz` is compiled by `tools/compile_words.py` from WordNet 3.0 (copyright 2006 by
Princeton University, whose notice it holds) and the English Resource Grammar (MIT licence).
"""

from __future__ import annotations

import gzip
import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import msgspec

WORDS_FILE = Path(__file__).with_name("english.json.gz")

ADDRESS = re.compile(r"://|^\W*www\.|\w@\w|[\w.]/[\w.]*/|\\\w|\.(com|org|net|edu|gov)\b", re.I)
"""What shows a run of characters to be a web address, a mail address or a path."""

OPENERS = frozenset(
    re.split(
        r"\s+",
        """a about after afterwards all also although an and another any anyone as at because
        before both but by can could did do does during each either even every everybody everyone
        everything few for from had has have he her here his how however i if in instead is it its
        later let many meanwhile most my neither never no nobody none not nothing now on once one
        only or other our perhaps please several she should since so some somebody someone
        something sometimes still such thank thanks that the their then there therefore these they
        this those though thus to today unless until was we were what when where whether which
        while who why with would yes yesterday yet you your""",
    )
)
"""Words that often begin a sentence, and are no names."""

_FUNCTION_WORDS = OPENERS | {
    *("against", "am", "among", "anybody", "anything", "are", "be", "been", "between", "cannot"),
    *("else", "hers", "herself", "him", "himself", "into", "itself", "may", "me", "might", "must"),
    *("myself", "nor", "of", "onto", "ours", "out", "shall", "than", "them", "themselves"),
    *("through", "toward", "towards", "up", "upon", "us", "whom", "whose", "will", "without"),
    "yourself",
}
_SHARED = {
    *("a", "all", "also", "am", "an", "are", "as", "at", "be", "been", "but", "by", "can", "do"),
    *("even", "for", "had", "has", "he", "her", "i", "in", "is", "me", "my", "no", "of", "on"),
    *("or", "so", "to", "us", "was", "we", "will"),
}
"""Function words that are common in a neighbouring language too."""
_CLITICS = {
    **dict.fromkeys(("'s", "s", "'re", "re", "'m", "m", "ai"), "be"),
    **dict.fromkeys(("'ve", "ve", "'d", "d"), "have"),
}
_PREFIX = re.compile(r"(.+-|over|under|fore|with|out|mis|pre|re|un|up|co|de)(.{3,})")
_ENDINGS = {"n": ("s",), "v": ("s", "ed", "ing"), "a": ("er", "est"), "r": ("er", "est")}
_SHORT_SYLLABLE = re.compile(r"(qu|[^aeiou])*[aeiou][^aeiouwxy]")
_WANTS_E = re.compile(r"([cuv]|[^sz][sz]|[^ng]g|[^aeiourlw]l|[^aeo]at|[^aeiou][aiou][dkmbr])$")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_CONTRACTION = re.compile(r".*(n't|'s|'re|'ll|'ve|'m|'d)")
_QUOTATION = re.compile(r"""["«][^"«»]*["»]|(?<!\w)'[^']*'(?!\w)|\([^()]*\)""")


class _Stored(msgspec.Struct):
    words: dict[str, str]
    irregular: dict[str, dict[str, str]]


@cache
def _tables() -> tuple[dict[str, dict[str, int]], dict[str, dict[str, str]]]:
    """For each part of speech: its words with their ranks, and its irregular forms' lemmas."""
    stored = msgspec.json.decode(gzip.decompress(WORDS_FILE.read_bytes()), type=_Stored)
    listed = {pos: words.split() for pos, words in stored.words.items()}
    ranks = {pos: dict(zip(own, range(len(own)), strict=True)) for pos, own in listed.items()}
    return ranks, stored.irregular


def lemmas(form: str, pos: str, inflected: bool = True) -> list[str]:
    """A form's lemmas in small letters, likeliest first; for an unknown word, one regular guess.

    `pos` is `n`, `v`, `a` or `r`. Where the form is a lemma too, `inflected` puts that one last.

    Example:
        >>> lemmas("fled", "v"), lemmas("found", "v"), lemmas("vlogged", "v")
        (['flee'], ['find', 'found'], ['vlog'])
    """
    form = form.lower()
    if pos == "v" and form in _CLITICS:
        return [_CLITICS[form]]
    if found := known_lemmas(form, pos, inflected):
        return found
    if (parts := _PREFIX.fullmatch(form)) and (found := known_lemmas(parts[2], pos, inflected)):
        return [parts[1] + lemma for lemma in found]
    return (_stems(form, pos) if inflected else [])[:1] or [form]


def known_lemmas(form: str, pos: str, inflected: bool = True) -> list[str]:
    """Those that the word list has, of a form in small letters."""
    words, irregular = (table[pos] for table in _tables())
    stems = [stem for stem in _stems(form, pos) if stem in words]
    # "hoped" is not of "hop", which would double its last letter.
    stems.sort(key=lambda stem: (_would_double(stem, form), words[stem]))
    bases, own = [*irregular.get(form, "").split(), *stems], [form] * (form in words)
    return [*dict.fromkeys(bases + own if inflected else own + bases)]


def _would_double(stem: str, form: str) -> bool:
    return bool(_SHORT_SYLLABLE.fullmatch(stem)) and form[len(stem) : len(stem) + 1] in ("e", "i")


def _stems(form: str, pos: str) -> list[str]:
    """What regular spelling could have made this form of. The first is best for an unknown word."""
    ending = next((each for each in _ENDINGS[pos] if form.endswith(each)), "")
    if not ending or len(stem := form.removesuffix(ending)) < 2:
        return []
    if ending == "s":
        if stem.endswith("ie"):
            return [stem[:-2] + "y", stem]
        if re.search("(ss|x|zz|ch|sh)e$", stem):
            return [stem[:-1], stem]
        return [stem] * (stem[-1] != "s") + [stem[:-1]] * stem.endswith(("se", "ze", "oe"))
    if stem[-1] == "i" and ending != "ing":
        return [stem[:-1] + "y", stem + "e", stem]
    if stem[-1] == stem[-2] and stem[-1] not in "aeiou":
        return (
            [stem, stem[:-1], stem + "e"] if stem[-1] in "lsfz" else [stem[:-1], stem, stem + "e"]
        )
    silent = _SHORT_SYLLABLE.fullmatch(stem) or _WANTS_E.search(stem)
    return [stem + "e", stem] if silent else [stem, stem + "e"]


@lru_cache(30_000)
def is_english(word: str) -> bool:
    """Whether a word in small letters is a form of a listed one. Names are not listed."""
    if word in _FUNCTION_WORDS or _CONTRACTION.fullmatch(word):
        return True
    return any(known_lemmas(word, pos) for pos in _ENDINGS)


def other_language(text: str) -> str:
    """The name of a folded text's language; nothing if that is English, or cannot be told.

    CLD2 guesses wildly on a few words and is misled by names and quotations. So it is asked only
    when, apart from those, the words that are not English outweigh those that are.
    """
    plain = " ".join(
        chunk for chunk in text.split() if chunk.isalpha() or not ADDRESS.search(chunk)
    )
    framing = _QUOTATION.sub(" ", plain)
    if not _seems_foreign(plain) or (_has_english(framing) and not _seems_foreign(framing)):
        return ""
    import pycld2

    printable = "".join(c if c.isprintable() else " " for c in plain)
    name, code, *_ = pycld2.detect(printable, isPlainText=True, bestEffort=True)[2][0]
    return "" if code in ("en", "sco", "un") else name.replace("_", " ").title()


def _has_english(text: str) -> bool:
    return any(len(word) > 2 and is_english(word.lower()) for word in _WORD.findall(text))


def _seems_foreign(text: str) -> bool:
    words = _WORD.findall(text.lower() if text.isupper() else text)
    english = foreign = names = 0.0
    for at, word in enumerate(words):
        lower = word.lower()
        if lower in _FUNCTION_WORDS:
            english += 0.5 if lower in _SHARED else 2
        elif is_english(lower):
            english += min(1, (len(word) - 1) / 4) if word == lower or not at else 0
        elif word != lower:
            names += 1 if _is_latin(word) else 0
            foreign += 0 if _is_latin(word) else 0.5
        elif unicodedata.east_asian_width(word[0]) == "W":  # These scripts have no spaces.
            foreign += len(word) / 2
        else:
            foreign += len(word) > 1
    if not english and any(not _is_latin(word) and len(word) > 1 for word in words):
        return True
    return foreign > english and foreign + min(names, 2) / 2 >= 2


def _is_latin(word: str) -> bool:
    return word[0] < "\u0250" or "\u1e00" <= word[0] < "\u1f00"
