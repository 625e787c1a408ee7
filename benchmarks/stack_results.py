"""The stack model, its controls and the LSTM: perplexity, syntax and reading times over seeds.

python -m benchmarks.stack_results runs/stack    # resumable; about three processor hours
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scipy import stats

from semgraft import datasets, lm
from semgraft.io.tables import print_table
from semgraft.lm.perplexity import paired_ratio

SYSTEMS = {
    "lstm": {"lm": "lstm"},
    "stack": {"lm": "stack"},
    **{name: {"lm": "stack", "control": name} for name in ("words", "left", "shuffled")},
}


def kept(path, work):
    if not path.exists():
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


def measured(folder, system, seed, pairs):
    def train():
        started = time.process_time()
        data = {"train": "ewt:train", "dev": "ewt:dev"}
        lm.train(**SYSTEMS[system], **data, seed=seed, out=model, threads=1)
        return (time.process_time() - started) / 60

    def test():
        opened = lm.load(model)
        ids = [opened.tokenizer(graph.text).ids for graph in datasets.load("ewt:test")]
        return [scores.log_probs.round(5).tolist() for scores in opened.score_tokens(ids)]

    def judge(suites, limit=None):
        result = lm.judge(model, suites, limit=limit, threads=1)
        return {name: part.accuracy for name, part in result.phenomena.items()} | {
            "all": result.accuracy
        }

    def reading():
        found = lm.reading(model, "naturalstories", boundary=False, threads=1).predictors
        beyond = found["structural"].beyond_surprisal.gain if "structural" in found else np.nan
        return {"surprisal": found["surprisal"].gain, "structural": beyond}

    model = folder / f"{system}-{seed}"
    return {
        name: kept(folder / f"{system}-{seed}.{name}.json", work)
        for name, work in {
            "minutes": train,
            "test": test,
            "syntaxgym": lambda: judge("syntaxgym"),
            f"blimp-{pairs}": lambda: judge("blimp", pairs),
            "reading": reading,
        }.items()
    }


def over_seeds(values, digits=1):
    """The mean and half of its 95% t interval."""
    if np.isnan(values).any():
        return ""
    if len(values) == 1:
        return f"{values[0]:.{digits}f}"
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.{digits}f} ± {half:.{digits}f}"


def nats(*runs):
    """Each test sentence's, when the runs' probabilities of each piece are averaged."""
    sentences = zip(*(run["test"] for run in runs), strict=True)
    return [-np.log(np.exp(np.array(own)).mean(0)).sum() for own in sentences]


def tables(runs, pairs):
    def column(system, measure, key="all"):
        return np.array([run[measure][key] for run in runs[system]])

    def perplexity(losses):
        return over_seeds(np.exp(np.sum(losses, 1) / sum(lengths)))

    lstms, stacks = runs["lstm"], runs["stack"]
    lengths = [*map(len, lstms[0]["test"])]
    losses = {system: [*map(nats, own)] for system, own in runs.items()}
    header = ["perplexity", "over the LSTM's", "SyntaxGym", "the stack's lead", "BLiMP"]
    yield [["", *header, "reading", "structural", "minutes"]] + [
        [
            system,
            perplexity(losses[system]),
            str(paired_ratio(losses[system], losses["lstm"], lengths)),
            over_seeds(column(system, "syntaxgym")),
            over_seeds(column("stack", "syntaxgym") - column(system, "syntaxgym")),
            over_seeds(column(system, f"blimp-{pairs}")),
            over_seeds(column(system, "reading", "surprisal"), 4),
            over_seeds(column(system, "reading", "structural"), 4),
            f"{np.mean([run['minutes'] for run in own]):.1f}",
        ]
        for system, own in runs.items()
    ]
    for measure in ("syntaxgym", f"blimp-{pairs}"):
        yield [[measure, *runs]] + [
            [part, *(f"{column(system, measure, part).mean():.1f}" for system in runs)]
            for part in lstms[0][measure]
        ]
    if len(lstms) < 2:
        return
    alike, mixed = ([*map(nats, lstms, others)] for others in ([*lstms[1:], lstms[0]], stacks))
    yield [
        ["mixture", "perplexity", "over two LSTMs'"],
        ["two LSTMs", perplexity(alike), ""],
        ["LSTM and stack", perplexity(mixed), str(paired_ratio(mixed, alike, lengths))],
    ]


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path)
    flags.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    flags.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    flags.add_argument("--pairs", type=int, default=50, help="of each BLiMP suite's 1,000")
    given = flags.parse_args()
    runs = {
        system: [measured(given.folder, system, seed, given.pairs) for seed in given.seeds]
        for system in given.systems
    }
    if {"lstm", "stack"} <= runs.keys():
        for table in tables(runs, given.pairs):
            print_table(table)
            print()


if __name__ == "__main__":
    main()
