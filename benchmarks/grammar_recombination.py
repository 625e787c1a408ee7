"""The grammar on what no benchmark lists: python -m benchmarks.grammar_recombination"""

import tempfile

import semgraft
from semgraft import datasets
from semgraft.scoring.equality import same_form
from tests.helpers import free_graph, mirrored, respelled


def learn(graphs):
    with tempfile.TemporaryDirectory() as out:
        return semgraft.train("grammar", graphs, out=out)


if __name__ == "__main__":
    for corpus in ("slog", "cogs"):
        train, gen = datasets.load(f"{corpus}:train"), datasets.load(f"{corpus}:gen")
        for change in (respelled, mirrored):
            scores = semgraft.evaluate(learn([*map(change, train)]), map(change, gen))
            print(f"{corpus}, {change.__name__}: {scores.accuracy:.2f}", flush=True)
    parser, free = learn("demo:train"), [free_graph(seed) for seed in range(2000)]
    first = sum(map(same_form, free, parser.parse([graph.text for graph in free])))
    listed = sum(any(same_form(g, found) for found in parser.best(g.text, 10)) for g in free)
    print(f"free recombinations: {first / 20:.2f} at best, {listed / 20:.2f} among the ten best")
