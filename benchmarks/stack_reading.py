"""Whether the stack model's measures predict Natural Stories' reading times beyond GPT-2.

python -m benchmarks.stack_reading en-stack runs/stack/left-50 runs/stack/lstm-50
"""

import sys

import numpy as np

from semgraft import lm
from semgraft.io.tables import print_table
from semgraft.lm.bench.reading_times import Regression
from semgraft.lm.bench.timed_words import Study

MEASURES = ("surprisal", "entropy", "structural", "overturned")


def columns(model):
    """Natural Stories has one row for each word, in their order."""
    rows = lm.reading(model, "naturalstories", threads=1).rows
    names = rows[0].keys() & {*MEASURES, "time", "log_frequency"}
    return {name: np.array([row[name] for row in rows], float) for name in names}


def main(stack, left, lstm):
    gpt2, models = columns("gpt2"), {"stack": stack, "left": left, "lstm": lstm}
    found = {name: columns(model) for name, model in models.items()}
    words = Study("naturalstories").words()
    regression = Regression(words, gpt2["time"], gpt2["log_frequency"], 2, log_time=False)

    def gain(base, *added):
        fits = (regression.log_likelihoods(*base, *more) for more in (added, ()))
        mean, (low, high) = regression.mean(np.subtract(*fits))
        return f"{1000 * mean:.1f} [{1000 * low:.1f}, {1000 * high:.1f}]"

    print(f"thousandths of a nat for each word; GPT-2's surprisal: {gain([], gpt2['surprisal'])}")
    base = [gpt2["surprisal"]]
    controls = (found[name].get(measure) for name in ("left", "lstm") for measure in MEASURES)
    controlled = base + [own for own in controls if own is not None]
    # Punctuation closes phrases, and slows readers whatever the parse.
    marks = [np.array([mark in word.text for word in words], float) for mark in ",."]
    header = ["beyond GPT-2", *models, "stack, beyond the controls too", "and punctuation"]
    rows = [
        [
            name,
            *(gain(base, own[name]) if name in own else "" for own in found.values()),
            *(gain(more, found["stack"][name]) for more in (controlled, controlled + marks)),
        ]
        for name in MEASURES
    ]
    print_table([header, *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
