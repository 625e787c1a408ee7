"""The grammar on SLOG and COGS in disguise: python -m benchmarks.grammar_recombination"""

import tempfile
import time

import semgraft
from semgraft import datasets
from semgraft.scoring.equality import same_form
from tests.helpers import free_graph, mirrored, respelled


def published(graph):
    return graph


def learn(graphs):
    with tempfile.TemporaryDirectory() as out:
        return semgraft.train("grammar", graphs, out=out)


if __name__ == "__main__":
    for corpus in ("slog", "cogs"):
        train, gen = datasets.load(f"{corpus}:train"), datasets.load(f"{corpus}:gen")
        for change in (published, respelled, mirrored):
            rows, tests = [*map(change, train)], [*map(change, gen)]
            started = time.process_time()
            parser = learn(rows)
            learned = time.process_time()
            parsed = parser.parse([graph.text for graph in tests])
            parsing = time.process_time() - learned
            seconds = f"{learned - started:.1f} s to learn, {parsing:.1f} s to parse"
            accuracy = 100 * sum(map(same_form, tests, parsed)) / len(tests)
            print(f"{corpus}, {change.__name__}: {accuracy:.2f}; {seconds}", flush=True)
    parser, free = learn("demo:train"), [free_graph(seed) for seed in range(2000)]
    first = sum(map(same_form, free, parser.parse([graph.text for graph in free])))
    listed = sum(any(same_form(g, found) for found in parser.best(g.text, 10)) for g in free)
    print(f"free recombinations: {first / 20:.2f} at best, {listed / 20:.2f} among the ten best")
