"""The stack model, the LSTM and the left-branching control, at three sizes of text.

python -m benchmarks.stack_results runs/stack    # resumable; about two and a half hours of one core

It parses the text, trains, measures, and draws `curves.png`. It also rebuilds `en-stack`.
"""

import argparse
import json
import re
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks import stack_corpus
from semgraft import datasets, lm
from semgraft.draw import charts
from semgraft.io.tables import print_table
from semgraft.lm.bench.suites import read_items
from semgraft.lm.perplexity import paired_ratio
from semgraft.lm.scratch.lessons import Corpus
from semgraft.lm.scratch.pieces import END
from semgraft.store.folder import StoredModel, open_run

# The LSTM has no joins, and is wider for that: each model has 2.4 million parameters.
SYSTEMS = {
    "stack": {"lm": "stack"},
    "left": {"lm": "stack", "control": "left"},
    "lstm": {"lm": "lstm", "width": 240},
}
NAMES = {"stack": "stack model", "left": "left-branching control", "lstm": "LSTM"}
SHARED = {"vocabulary": 8000, "plain_quotes": True}
NO_DROPOUT = {"dropout": 0, "input_dropout": 0, "recurrent_dropout": 0}
SIZES = {
    2: {"epochs": 8},
    10: NO_DROPOUT | {"epochs": 3, "batch_size": 96, "dropout": 0.1, "recurrent_dropout": 0.1},
    50: NO_DROPOUT | {"epochs": 2, "batch_size": 96, "rate": 0.02, "matrix_rate": 0.008},
}
"""By the number of parts. More text has fewer epochs, and needs less holding back."""
SIZES[50]["weight_decay"] = 0.06


def kept(path, work):
    if not path.exists():
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


def shipped(trained):
    """The same model, with its weights stored in 16 bits."""
    stored = StoredModel(trained)
    with open_run(trained.with_name("en-stack"), stored.recipe) as run:
        if not run.finished:
            model = lm.load(trained)
            model.network.half()
            run.finish(model.files(), stored.manifest.summary)
    return run.path


class Study:
    def __init__(self, folder, pairs):
        self.folder, self.pairs = folder, pairs
        (folder / "text").mkdir(parents=True, exist_ok=True)
        words = max(SIZES) * stack_corpus.PART
        chosen = kept(folder / "sentences.json", lambda: stack_corpus.choose(words))
        self.sentences = stack_corpus.Sentences(*chosen)
        self.corpus = cache(self._corpus)

    def _corpus(self, parts):
        numbered = enumerate(self.sentences.train[:parts], 1)
        files = [self._parsed(f"train-{number:02}", texts) for number, texts in numbered]
        return Corpus(chain.from_iterable(map(datasets.stream, files)))

    def _parsed(self, name, texts):
        return stack_corpus.parsed(self.folder / "text" / f"{name}.conllu", texts)

    def model(self, system, parts):
        if not (out := self.folder / f"{system}-{parts}").joinpath("model.json").exists():
            settings = SHARED | SIZES[parts] | SYSTEMS[system]
            data = {"train": self.corpus(parts), "dev": self._parsed("dev", self.sentences.dev)}
            lm.train(lm=settings.pop("lm"), **data, out=out, settings=settings, threads=1)
        return lm.load(shipped(out) if (system, parts) == ("stack", max(SIZES)) else out)

    def measured(self, system, parts):
        def nats():
            ids = [[*model.tokenizer(text).ids, END] for text in self.sentences.test]
            return [round(-float(scores.log_probs.sum()), 4) for scores in model.score_tokens(ids)]

        def judge(suites, limit=None):
            result = lm.judge(model, suites, limit=limit, threads=1)
            found = result.phenomena | {"all": result}
            return {name: [part.accuracy, *part.interval] for name, part in found.items()}

        model = self.model(system, parts)
        works = {
            "test": nats,
            "syntaxgym": lambda: judge("syntaxgym"),
            f"blimp-{self.pairs}": lambda: judge("blimp", self.pairs),
        }
        return {
            name.partition("-")[0]: kept(self.folder / f"{system}-{parts}.{name}.json", work)
            for name, work in works.items()
        }

    def unknown_words(self, parts):
        """The percentage of each benchmark's running words that the training text lacks."""

        def words(texts):
            return Counter(word for text in texts for word in re.findall("[a-z]+", text.lower()))

        known = words(chain.from_iterable(self.sentences.train[:parts]))
        for name, limit in (("syntaxgym", None), ("blimp", self.pairs)):
            items = read_items(name, limit, None, None)
            used = words(r for i in items for own in i.conditions.values() for r in own.values())
            yield f"{100 * sum(used[word] for word in used.keys() - known) / used.total():.1f}"


def millions(parts):
    return parts * stack_corpus.PART / 1e6


def tables(study, runs, lengths):
    header = ["perplexity", "the stack's over it", "SyntaxGym", "BLiMP"]
    yield [["million words", "model", *header]] + [
        [
            f"{millions(parts):g}",
            system,
            f"{run['perplexity']:.0f}",
            str(paired_ratio(runs["stack", parts]["test"], run["test"], lengths)),
            *(
                "{:.1f} [{:.1f}, {:.1f}]".format(*run[name]["all"])
                for name in ("syntaxgym", "blimp")
            ),
        ]
        for (system, parts), run in runs.items()
    ]
    for name in ("syntaxgym", "blimp"):
        yield [[name, *(f"{system}-{parts}" for system, parts in runs)]] + [
            [part, *(f"{run[name][part][0]:.1f}" for run in runs.values())]
            for part in runs["stack", max(SIZES)][name]
        ]
    unknown = ([f"{millions(parts):g}", *study.unknown_words(parts)] for parts in SIZES)
    yield [["million words", "unknown in SyntaxGym, %", "in BLiMP"], *unknown]


def draw(runs, path):
    def point(run, name):
        if name == "perplexity":
            return [run[name]]
        accuracy, low, high = run[name]["all"]
        return accuracy, (high - low) / 2

    titles = {"syntaxgym": "SyntaxGym", "blimp": "BLiMP", "perplexity": "Perplexity for each word"}
    for axes, name in zip(panels := charts.panels(9, 3, columns=3), titles, strict=True):
        for number, system in enumerate(SYSTEMS):
            points = [(millions(parts), *point(runs[system, parts], name)) for parts in SIZES]
            charts.line(axes, number, points, NAMES[system])
        axes.set(title=titles[name], xlabel="million words of training", xscale="log")
        axes.minorticks_off()
        axes.set_xticks(ticks := [*map(millions, SIZES)], [f"{tick:g}" for tick in ticks])
    panels[-1].legend(frameon=False, fontsize="small")
    charts.save(panels[0], path)


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path)
    flags.add_argument("--pairs", type=int, default=100, help="of each BLiMP suite's 1,000")
    given = flags.parse_args()
    study = Study(given.folder, given.pairs)
    runs = {(name, parts): study.measured(name, parts) for parts in SIZES for name in SYSTEMS}
    # Each size has its own pieces, so perplexity is for each word, and each sentence's end.
    lengths = [len(text.split()) + 1 for text in study.sentences.test]
    for run in runs.values():
        run["perplexity"] = np.exp(sum(run["test"]) / sum(lengths))
    for table in tables(study, runs, lengths):
        print_table(table)
        print()
    draw(runs, given.folder / "curves.png")


if __name__ == "__main__":
    main()
