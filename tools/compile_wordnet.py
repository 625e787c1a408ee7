"""Compile WordNet 3.0 into the table that `semgraft entails` ships with.

    python tools/compile_wordnet.py /usr/share/wordnet

The folder is WordNet's `dict`, as Debian's `wordnet-base` installs it.
"""

import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

OUT = Path(__file__).parent.parent / "src/semgraft/logic/data/wordnet.json.gz"
FILES = {"n": "noun", "v": "verb", "a": "adj"}
ANIMAL, FOOD, PERSON, PLANT = 5, 13, 18, 20

USUAL_SHARE = 0.5
"""A sense is usual if WordNet's concordance has it this often beside the word's commonest."""
KNOWN_SHARE = 0.15
"""The same for a verb's other senses, which are too many and too loose to keep them all."""
KNOWN_RANK = 3
"""A noun's or an adjective's sense that the concordance lacks is kept if it is so early."""
RARE = 8
"""The counts say little of a rarer noun, so its early senses are all usual, unless it is for a
person: a nurse need not be a nanny."""


class Synset(NamedTuple):
    topic: int
    words: list[str]
    parents: list[str]
    opposites: list[tuple[str, str, int]]
    """A word of this synset, and its antonym's synset and place in it."""


def lines(path):
    return [line.split() for line in path.read_text("latin-1").splitlines() if line[0] != " "]


def read_synsets(folder):
    synsets = {}
    for pos, name in FILES.items():
        for offset, topic, kind, size, *rest in lines(folder / f"data.{name}"):
            end = 2 * int(size, 16)
            synset = Synset(int(topic), [word.partition("(")[0] for word in rest[:end:2]], [], [])
            for at in range(end + 1, end + 1 + 4 * int(rest[end]), 4):
                pointer, other, _, places = rest[at : at + 4]
                # A satellite adjective, such as "huge", is a way of being its head, "large".
                if pointer == "@" or (pointer == "&" and kind == "s"):
                    synset.parents.append(pos + other)
                elif pointer == "!" and pos == "a":
                    word = synset.words[int(places[:2], 16) - 1]
                    synset.opposites.append((word, pos + other, int(places[2:], 16) - 1))
            synsets[pos + offset] = synset
    return synsets


def read_counts(folder):
    counts = defaultdict(int)
    for key, rank, count in lines(folder / "cntlist.rev"):
        word, _, kind = key.partition("%")
        counts[word, " nvara"[int(kind[0])], int(rank) - 1] += int(count)
    return counts


def senses_of(word, ranked, synsets):
    """Its usual senses, and its other known ones. `ranked` has each sense with its count."""
    ranked = [(id, count) for id, count in ranked if word in synsets[id].words] or ranked
    if any(synsets[id].topic == ANIMAL for id, _ in ranked):
        # A tiger is no person, though WordNet's first sense of the word is one.
        ranked = [(id, count) for id, count in ranked if synsets[id].topic != PERSON or count > 4]
    most = max(count for _, count in ranked)
    usual = [id for id, count in ranked if count and count >= USUAL_SHARE * most] or [ranked[0][0]]
    known = [id for rank, (id, count) in enumerate(ranked) if count or rank < KNOWN_RANK]
    if usual[0].startswith("n") and most < RARE and synsets[usual[0]].topic != PERSON:
        # An apple is no tree.
        edible = synsets[usual[0]].topic == FOOD
        usual = [id for id in known if not (edible and synsets[id].topic == PLANT)]
    if usual[0].startswith("v"):
        known = [id for id, count in ranked if count >= KNOWN_SHARE * most and id in known]
    return usual, [id for id in known if id not in usual]


def compile_table(folder):
    synsets, counts = read_synsets(folder), read_counts(folder)
    number = {id: place for place, id in enumerate(synsets)}
    senses, opposites, things, forms = {}, defaultdict(list), [], {}
    for pos, name in FILES.items():
        for word, _, size, *rest in lines(folder / f"index.{name}"):
            ids = [pos + offset for offset in rest[-int(size) :]]
            proper = [id for id in ids if word.title() in synsets[id].words and pos == "n"]
            if proper and synsets[proper[0]].topic != PERSON:
                things.append(word)
            ranked = [(id, counts[word, pos, rank]) for rank, id in enumerate(ids)]
            usual, other = senses_of(word, ranked, synsets)
            senses[f"{word}_{pos}"] = [len(usual), *(number[id] for id in usual + other)]
            for own, other, place in (each for id in usual for each in synsets[id].opposites):
                if own == word and synsets[other].words[place] not in opposites[word]:
                    opposites[word].append(synsets[other].words[place])
        forms |= {f"{form}_{pos}": lemma for form, lemma, *_ in lines(folder / f"{name}.exc")}
    parents = [[number[id] for id in synset.parents] for synset in synsets.values()]
    words = {"senses": senses, "opposites": opposites, "things": things, "forms": forms}
    return {"version": 1, "parents": parents, **words}


if __name__ == "__main__":
    table = json.dumps(compile_table(Path(sys.argv[1])), separators=(",", ":"))
    OUT.write_bytes(gzip.compress(table.encode(), mtime=0))
