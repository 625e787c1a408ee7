"""Two small tasks with targets that have no positions: drum calls, and questions about kin."""

import random
from itertools import product

from semgraft.formats import string, term

DRUMS = {"kick": "K", "snare": "S", "tom": "T", "ride": "R"}
LEVELS = {"": "", "softly": "p", "loudly": "f"}
KIN = {"mother": "mother", "mum": "mother", "father": "father", "boss": "employer"}
NAMES = ["ada", "bo", "cy", "di", "ed", "flo", "mary ann", "jo lee"]


def drum_calls(count, seed=0):
    """Regular, with repeated and swapped slots: `tom softly doubled before kick`."""
    beats = [
        (f"{drum} {level} {repeat}", f"{LEVELS[level]} {DRUMS[drum]} " * times)
        for drum, level, (repeat, times) in product(
            DRUMS, LEVELS, [("", 1), ("doubled", 2), ("tripled", 3)]
        )
    ]
    pairs = list(product(beats, repeat=2))
    joined = [(f"{a} before {b}", x + y) for (a, x), (b, y) in pairs]
    joined += [(f"{a} following {b}", y + x) for (a, x), (b, y) in pairs]
    rows = beats + random.Random(seed).sample(joined, count - len(beats))
    return [string.read_form(form, sentence) for sentence, form in rows]


def kin_questions(count, seed=0, depths=(1, 2), names=NAMES):
    """Irregular, with synonyms, idle words and names: `well who is the mum of bo`."""
    rng, graphs = random.Random(seed), []
    for _ in range(count):
        phrase = rng.choice(names)
        form = f"person({phrase})"
        for word in rng.choices(list(KIN), k=rng.choice(depths)):
            idle = rng.choice(["", "", "dear", "own", "old", "present", "real"])
            phrase, form = f"the {idle} {word} of {phrase}", f"{KIN[word]}({form})"
        if rng.random() < 0.3:
            phrase, form = f"old is {phrase}", f"age({form})"
        opening = rng.choice(["", "well", "so", "tell me", "now", "and"])
        asking = "how" if form.startswith("age") else "who is"
        graphs.append(term.read_form(f"ask({form})", f"{opening} {asking} {phrase}?"))
    return graphs


def write_pairs(path, graphs):
    path.write_text("".join(f"{g.text}\t{g.to(g.kind)}\n" for g in graphs), encoding="utf-8")
    return path
