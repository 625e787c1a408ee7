"""Small corpora filled in from the sentence patterns of `patterns.txt`, which explains them.

They share no code with the generator of languages, and write their forms as text themselves.
"""

import codecs
import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from semgraft import formats
from semgraft.io.text import from_bytes

WORDS = {
    "N": "cat dog boy girl fox owl baker king queen mouse horse child",
    "P": "Emma Liam Zoe Noah Ava Omar",
    "I": "sleep/slept run/ran smile/smiled laugh/laughed jump/jumped",
    "T": "see/saw help/helped chase/chased find/found like/liked",
    "D": "give/gave send/sent show/showed",
    "C": "say/said think/thought believe/believed",
    "K": "want/wanted try/tried hope/hoped",
    "S": "let/let make/made watch/watched",
    "A": "big small red old happy shy",
    "R": "quickly often quietly gladly",
    "M": "can must may",
}
ROLES = {
    "I": "agent",
    "T": "agent theme",
    "D": "agent recipient theme",
    "C": "agent ccomp",
    "K": "agent xcomp",
    "S": "agent xcomp",
}
VARIABLE = re.compile(r"(?:(\w+)\+)?([A-Zn]\d)(\+\S*)?")


class Style(NamedTuple):
    notation: str
    rows: int
    nouns: int
    verbs: int
    """Of each kind."""
    is_english: bool
    """With articles, names and verbs in the past."""
    repeats: bool
    """A sentence may hold a noun or a verb twice, even where there are words enough."""
    is_mirrored: bool = False
    is_skewed: bool = False
    """Some patterns are up to five times as common as others."""
    is_glossed: bool = False
    """Labels are not spelled like their words, and a sentence opens with a capital."""
    noise: float = 0
    """The share of training rows that have another row's form, or two roles swapped."""


STYLES = {
    "tiny": Style("varfree", 80, 5, 2, False, False),
    "varfree": Style("varfree", 300, 12, 5, True, True),
    "cogs": Style("cogs", 300, 12, 5, True, True),
    "mirrored": Style("cogs", 200, 6, 1, False, True, is_mirrored=True, is_skewed=True),
    "glossed": Style("varfree", 400, 8, 3, False, False, is_skewed=True, is_glossed=True),
    "noisy": Style("varfree", 400, 12, 5, True, False, noise=0.05),
}


class Corpus(NamedTuple):
    train: list[str]
    tests: dict[str, list[str]]
    notations: list[str]


def read_corpora(path=None):
    corpora = {}
    for line in (path or Path(__file__).with_name("patterns.txt")).read_text().splitlines():
        if line.startswith("["):
            name, *notations = line.strip("[]").split()
            corpus = corpora[name] = Corpus([], {}, notations or ["varfree", "cogs"])
        elif line.startswith("@"):
            corpus.train.extend(corpora[line[1:]].train)
        elif line.startswith("?"):
            category, _, pattern = line[1:].partition(": ")
            corpus.tests.setdefault(category, []).append(pattern)
        elif line and not line.startswith("#"):
            corpus.train.append(line)
    return {name: corpus for name, corpus in corpora.items() if corpus.tests}


@dataclass(eq=False)
class Node:
    label: str
    at: int | None = None
    definite: bool = False
    is_noun: bool = False
    edges: list = field(default_factory=list)


def _say(pattern, style, rng):
    """The tokens, and the node of each variable and of each plain word."""
    tokens, nodes, used = [], {}, set()
    for item in pattern.split():
        if item in ("the", "a") and not style.is_english:
            continue
        if not (found := VARIABLE.fullmatch(item)):
            word = item.partition("#")[0]
            nodes[item] = Node(word, len(tokens))
            tokens.append(word)
            continue
        prefix, name, suffix = found.groups()
        has_article = name[0] == "N" and style.is_english
        is_name = has_article and not suffix and rng.random() < 0.2
        kind = "P" if is_name else name[0].upper()
        kind = "N" if kind == "P" and not (suffix or style.is_english) else kind
        choices = WORDS[kind].split()[: style.verbs if kind in ROLES else style.nouns]
        if not style.repeats or kind in "PARM":
            choices = [each for each in choices if each not in used] or choices
        used.add(entry := rng.choice(choices))
        lemma, _, past = entry.partition("/")
        label = codecs.encode(lemma, "rot13") if style.is_glossed and kind != "P" else lemma
        node = nodes[name] = Node(label, is_noun=kind in "NAR")
        if has_article and not is_name:
            node.definite = rng.random() < 0.5
            tokens.append("the" if node.definite else "a")
        is_past = suffix == "+PAST" or (past and not suffix and style.is_english)
        node.at = len(tokens)
        tokens.append((prefix or "") + (past if is_past else lemma + (suffix or "")[1:]))
    return tokens, nodes


def _term(symbols, nodes):
    name = symbols.pop(0)
    node = nodes[name.lstrip("*")] if name.lstrip("*") in nodes else Node(name)
    node.definite |= name.startswith("*")
    roles = iter(ROLES.get(name[0], "arg").split())
    if symbols[0] == "(":
        while symbols.pop(0) != ")":
            role = symbols.pop(0)[:-1] if symbols[0].endswith("=") else next(roles)
            node.edges.append((role, _term(symbols, nodes)))
    return node


def _varfree(node, above=()):
    below = [] if node in above else node.edges
    inner = " , ".join(f"{role} = {_varfree(each, (*above, node))}" for role, each in below)
    return "* " * node.definite + node.label + f" ( {inner} )" * bool(inner)


def _cogs(tops):
    def variable(node):
        return node.label if node.at is None or node.label[0].isupper() else f"x _ {node.at}"

    nodes, definites, conjuncts = list(tops), [], []
    for node in nodes:
        is_predicate = any(role in ("arg", "theme") for role, _ in node.edges)
        is_entity = not node.edges or (node.is_noun and not is_predicate)
        if is_entity and variable(node) != node.label:
            said = f"{node.label} ( {variable(node)} )"
            (definites if node.definite else conjuncts).append(said)
        for role, each in node.edges:
            if role == "is":
                conjuncts.append(f"{each.label} ( {variable(node)} )")
            else:
                conjuncts.append(f"{node.label} . {role} ( {variable(node)} , {variable(each)} )")
                nodes += [each] * (each not in nodes)
    return "".join(f"* {each} ; " for each in definites) + " AND ".join(conjuncts)


def _row(pattern, style, rng):
    sentence, form = pattern.split(" => ")
    tokens, nodes = _say(sentence, style, rng)
    if "the" in sentence.split() and not style.is_english:
        form = form.replace("*", "")
    if style.is_mirrored and tokens[-1] != "?":
        tokens.reverse()
        for node in nodes.values():
            node.at = len(tokens) - 1 - node.at
    symbols, tops = [";", *re.findall(r"[(),;]|[^\s(),;=]+=?", form), ""], []
    while symbols.pop(0):
        tops.append(_term(symbols, nodes))
    written = _cogs(tops) if style.notation == "cogs" else " ; ".join(map(_varfree, tops))
    said = " ".join(tokens + ["."] * (tokens[-1] != "?"))
    return said[0].upper() + said[1:] if style.is_glossed else said, written


def _spoil(drawn, noise, rng):
    for at in rng.sample(range(len(drawn)), round(noise * len(drawn))):
        sentence, form = drawn[at]
        swapped = re.sub("agent|theme", lambda m: "theme" if m[0] == "agent" else "agent", form)
        drawn[at] = sentence, swapped if at % 2 else drawn[at - 1][1]


def fill(corpus, style, seed=0, category_rows=20):
    """The training rows, and each category's. `seen` has new rows of the training patterns."""
    rng = random.Random(seed)

    def rows(patterns, count, noise=0):
        drawn = [_row(patterns[at % len(patterns)], style, rng) for at in range(count)]
        _spoil(drawn, noise, rng)
        text = "".join(f"{sentence}\t{form}\n" for sentence, form in dict(drawn).items())
        return list(formats.read(from_bytes(text.encode(), "rows", "utf-8"), style.notation))

    common = [p for p in corpus.train for _ in range(rng.randint(1, 5) if style.is_skewed else 1)]
    train = rows(common, max(style.rows, 12 * len(corpus.train)), style.noise)
    tests = {"seen": corpus.train} | corpus.tests
    return train, {name: rows(patterns, category_rows) for name, patterns in tests.items()}
