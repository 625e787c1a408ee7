"""Parsing time by length, with phrases in two pieces on and off.

python -m benchmarks.grammar_pieces
"""

import random
import time

from msgspec.structs import replace

from semgraft.datasets.languages.plans import Clause, Planner, Switches, under
from semgraft.datasets.languages.sentences import Speaker, Vocabulary
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar
from semgraft.scoring.equality import same_form

LENGTHS = (12, 25, 50, 100)
SWITCHES = Switches(order="sov", cross_serial="plain")
RNG = random.Random(0)
SPEAKER = Speaker(SWITCHES, Vocabulary(RNG, glossed=False), RNG)


def sentence(frame, length):
    """The deepest nesting of one frame that has no more than this many words."""
    plans = (under(frame, Clause("intransitive"), depth) for depth in range(length, 0, -1))
    return next(g for g in map(SPEAKER.say, plans) if len(g.text.split()) <= length + 1)


def milliseconds(grammar, graph):
    times = []
    for _ in range(3):
        parser = GrammarParser(grammar, Settings())
        parser.parse([sentence("complement", 8).text])
        started = time.process_time()
        (parsed,) = parser.parse([graph.text])
        times.append(time.process_time() - started)
    return f"{1000 * min(times):.1f}" + ("" if same_form(graph, parsed) else " (wrong)")


if __name__ == "__main__":
    planner = Planner(SWITCHES, RNG)
    on, _ = learn_grammar([SPEAKER.say(planner.training()) for _ in range(1000)], Settings())
    print("milliseconds at", *LENGTHS, "words")
    for frame in ("complement", "serial"):
        graphs = [sentence(frame, length) for length in LENGTHS]
        for name, grammar in (("on", on), ("off", replace(on, splits=[]))):
            print(
                f"{frame}, {name}:", *(milliseconds(grammar, graph) for graph in graphs), sep="\t"
            )
