"""Pairs that probe monotonicity and syntactic traps. A model wrote them, beside the logic.

python benchmarks/entailment_probes.py monotonicity > pairs.tsv
semgraft entails --file pairs.tsv --json
"""

import random
import sys
from itertools import cycle

from semgraft.io.tables import rows_of, write_delimited

# A frame has a slot for a singular noun (N), a plural one (Ns), or a verb phrase that is past (Vd),
# bare (V) or a participle (Ving). An "up" frame stays true with a wider phrase, and a "down" frame
# with a narrower one.
FRAMES = {
    "up": """Some Ns arrived. | A N was in the garden. | Several Ns arrived. | At least three Ns
    arrived. | More than five Ns arrived. | A few Ns were outside. | Mary saw a N. | Two Ns
    arrived. | Every teacher saw a N. | There is a N in the garden. | Most teachers like some Ns. |
    I found some Ns yesterday. | Not every N arrived. | Tom wants to find a N. | She can see a N. |
    Every teacher Vd. | All the students Vd. | Some students Vd. | Most people Vd. | Many teachers
    Vd. | Both teachers Vd. | Each student Vd. | At least two students Vd. | Several women Vd. |
    Tom Vd. | The teacher Vd. | Mary wants to V. | Tom must V. | If it rained, Tom Vd. | Mary
    thinks that Tom Vd. | A student who Vd was late. | Everyone Vd. | A lot of people Vd. | No
    teacher left without Ving. | No student who didn't V was late. | Tom managed to V.""",
    "down": """No N arrived. | No Ns were in the garden. | Every N arrived. | All Ns need water. |
    Each N was photographed. | Few Ns arrived. | At most three Ns arrived. | Less than five Ns
    arrived. | Fewer than ten Ns arrived. | No more than two Ns arrived. | Mary didn't see a N. | I
    don't have any Ns. | Tom has never seen a N. | Nobody saw a N. | There are no Ns here. | There
    isn't a N in the garden. | Tom left without a N. | If you see a N, call me. | If a N arrives,
    we will leave. | Everyone who saw a N was happy. | None of the Ns arrived. | Tom rarely sees
    Ns. | Any N can come. | No teacher Vd. | Few students Vd. | Nobody Vd. | At most two students
    Vd. | Neither teacher Vd. | Not every student Vd. | Not all teachers Vd. | Tom didn't V. | Mary
    never Vd. | Tom left without Ving. | If Tom Vd, Mary was happy. | Every student who Vd was
    late. | No one who Vd was late. | Tom refused to V. | I don't want to V. | She can't V. | I
    doubt that Tom Vd. | I don't think that Tom Vd. | None of the students Vd. | Tom failed to
    V.""",
    "neither": """Most Ns arrived. | Exactly three Ns arrived. | Both Ns arrived. | Exactly two
    students Vd. | Mary saw exactly one N. | Only three teachers Vd.""",
}
NOUNS = """dog/dogs < animal/animals | poodle/poodles < dog/dogs | doctor/doctors < person/people |
horse/horses < mammal/mammals | girl/girls < person/people | small dog/small dogs < dog/dogs |
young doctor/young doctors < doctor/doctors | black cat/black cats < cat/cats | man with a hat/men
with a hat < man/men | boy from the village/boys from the village < boy/boys | dog that barked/dogs
that barked < dog/dogs | cat/cats < cat or dog/cats or dogs | police dog/police dogs < dog/dogs |
tall and thin man/tall and thin men < tall man/tall men | sparrow/sparrows < bird/birds"""
VERBS = """whispered/whisper/whispering < spoke/speak/speaking | strolled/stroll/strolling <
walked/walk/walking | sang loudly/sing loudly/singing loudly < sang/sing/singing | danced in the
park/dance in the park/dancing in the park < danced/dance/dancing | sang and danced/sing and
dance/singing and dancing < sang/sing/singing | laughed/laugh/laughing < laughed or cried/laugh or
cry/laughing or crying | ate an apple/eat an apple/eating an apple < ate a fruit/eat a fruit/eating
a fruit | bought a red car/buy a red car/buying a red car < bought a car/buy a car/buying a car |
worked on Sunday/work on Sunday/working on Sunday < worked/work/working | drank tea/drink
tea/drinking tea < drank tea or coffee/drink tea or coffee/drinking tea or coffee | wrote a letter
to Sue/write a letter to Sue/writing a letter to Sue < wrote a letter/write a letter/writing a
letter"""

# A premise, and what follows (+) and what does not (-). A to D are people, T and U transitive
# verbs, I and J intransitive ones, and P a preposition.
TRAPS = {
    "arguments": """A T B. - B T A. | A P B T C. + A T C. - B T C. - C T A. | A T B P C. + A T B. -
    A T C. | A and B T C. + A T C. + B T C. - A T B. | A T B and C. + A T C. - B T C. | A P B I. +
    A I. - B I.""",
    "passives": """A was T by B. + B T A. - A T B. | A T B. + B was T by A. - A was T by B. | A T
    by B I. + B T A. + A I. - B I.""",
    "relatives": """A who T B U C. + A U C. + A T B. - B U C. | A that B T U C. + B T A. - B U C. -
    A T B. | A T B who I. + B I. + A T B. - A I. | A who I T B. + A I. + A T B. - B I.""",
    "conditions": """If A I, B T C. - A I. - B T C. | Unless A T B, C I. - A T B. - C I. | A I if B
    J. - B J. - A I. | A I, or B T C. - A I. - B T C. | In case A I, B J. - A I. | Whether or not A
    I, B J. - A I. + B J.""",
    "reasons": """Because A I, B T C. + A I. + B T C. | Although A T B, C I. + A T B. + C I. |
    Since A I, B J. + A I. + B J. | While A I, B J. + A I. + B J. | After A T B, C I. + A T B. + C
    I. | Before A I, B J. + A I. + B J. | A I, and B T C. + A I. + B T C. | Though A I, B J. + B
    J.""",
    "attitudes": """A believed that B I. - B I. | A hoped that B T C. - B T C. | A said that B I. -
    B I. | A thought that B T C. - B T C. | A assumed that B I. - B I. | A believed B I. - A
    believed B. - B I. | A heard B T C. - A heard B.""",
    "factives": """A knew that B I. + B I. | A remembered that B T C. + B T C. | A forgot that B I.
    + B I. | A learned that B T C. + B T C. | A didn't know that B I. + B I. | A knew B T C. - A
    knew B.""",
    "adverbs": """Probably A T B. - A T B. | Supposedly A I. - A I. | Maybe A T B. - A T B. |
    Hopefully A I. - A I. | A probably I. - A I. | Certainly A T B. + A T B. | Of course A I. + A
    I. | Clearly A I. + A I. | Obviously A T B. + A T B. | Definitely A I. + A I. | Without a doubt
    A I. + A I.""",
    "garden paths": """When A studied B T C. - A studied B. + B T C. | Before A paid B I. - A paid
    B. | A paid in the office I. - A paid in the office. + A I. | A read the book. + A read.""",
}
PEOPLE = """doctor lawyer student teacher banker artist judge manager senator tourist pilot nurse
farmer singer scientist actor author athlete"""
SLOTS = {
    "TU": """helped thanked advised called admired avoided supported contacted recognized
    encouraged mentioned followed stopped introduced recommended""",
    "IJ": "slept danced arrived resigned waited shouted laughed ran performed",
    "P": "near behind beside next_to in_front_of by",
}


def items(text, separator="|"):
    return [" ".join(each.split()) for each in text.split(separator)]


def filled(frame, values):
    words = [
        values.get(word.rstrip(".,"), word.rstrip(".,")) + word[len(word.rstrip(".,")) :]
        for word in frame.split()
    ]
    text = " ".join(words).replace("_", " ")
    for vowel in "aeiou":
        text = text.replace(f" a {vowel}", f" an {vowel}").replace(f"A {vowel}", f"An {vowel}")
    return text[0].upper() + text[1:]


def monotonicity(each=4, seed=0):
    """Every frame with `each` replacements, in both directions."""
    rng = random.Random(seed)
    for way, frames in FRAMES.items():
        for frame in items(frames):
            is_noun = any(word.rstrip(".,") in ("N", "Ns") for word in frame.split())
            names, pairs = (("N", "Ns"), NOUNS) if is_noun else (("Vd", "V", "Ving"), VERBS)
            for pair in rng.sample(items(pairs), each):
                sides = (dict(zip(names, s.split("/"), strict=True)) for s in items(pair, "<"))
                narrow, wide = (filled(frame, values) for values in sides)
                yield problem(way, narrow, wide, way == "up")
                yield problem(way, wide, narrow, way == "down")


def traps(each=6, seed=0):
    """Every pattern with `each` draws of its words."""
    rng = random.Random(seed)
    for category, patterns in TRAPS.items():
        for pattern, _ in ((pattern, n) for pattern in items(patterns) for n in range(each)):
            nouns = (noun + rng.choice(("", "s")) for noun in rng.sample(PEOPLE.split(), 4))
            values = {slot: f"the {noun}" for slot, noun in zip("ABCD", nouns, strict=True)}
            for slots, words in SLOTS.items():
                values |= zip(slots, cycle(rng.sample(words.split(), 2)), strict=False)
            premise, *claims = pattern.replace(". +", ".|+").replace(". -", ".|-").split("|")
            for claim in claims:
                pair = (
                    filled(text, values).replace("s was", "s were") for text in (premise, claim[1:])
                )
                yield problem(category, *pair, claim[0] == "+")


def problem(category, premise, hypothesis, follows):
    label = "entailment" if follows else "non-entailment"
    return {"category": category, "premise": premise, "hypothesis": hypothesis, "label": label}


if __name__ == "__main__":
    made = {"monotonicity": monotonicity, "traps": traps}[sys.argv[1]](*map(int, sys.argv[2:]))
    write_delimited(rows_of(made), sys.stdout)
