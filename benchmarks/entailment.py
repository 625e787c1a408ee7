"""What `entails --file` does not measure: FraCaS on gold MRS, and speed beside the parser's.

python benchmarks/entailment.py gold PROFILE    the grammar's `tsdb/gold/fracas`
python benchmarks/entailment.py speed [TABLE]   sick:dev, unless another is named
python benchmarks/entailment.py scopings
"""

import sys
import time
from collections import defaultdict
from itertools import pairwise
from statistics import median
from xml.etree import ElementTree

import semgraft
from semgraft.datasets import entailment
from semgraft.datasets.download import open_pinned
from semgraft.io.table_reader import key
from semgraft.parsers.loading import load_parser


def gold(profile):
    """The profile has each hypothesis as FraCaS's question. A sentence that it lacks is wrong."""
    graphs = {key(graph.text): graph for graph in semgraft.datasets.load(profile)}
    lines = (line for _, line in open_pinned("entailment/fracas.xml"))
    problems = {each.get("id"): each for each in ElementTree.fromstring("\n".join(lines))}
    marks, proofs = defaultdict(list), []
    for row in entailment.read_table("fracas").rows:
        problem = problems[row["id"]]
        texts = [each.text for each in problem.findall("p")]
        texts.append(problem.findtext("h" if key(row["hypothesis"]) in graphs else "q"))
        *premises, hypothesis = (graphs.get(key(text), semgraft.Graph(text)) for text in texts)
        answer = semgraft.entails(premises, hypothesis).answer
        marks[row["category"]].append(answer == row["label"])
        proofs += [answer == row["label"]] * (answer != "neutral")
    overall = [mark for own in marks.values() for mark in own]
    for name, own in (marks | {"overall": overall, "precision": proofs}).items():
        print(f"{name:28}{100 * sum(own) / len(own):6.1f} of {len(own)}")


def speed(table="sick:dev", rounds=3):
    """Both parse each distinct sentence once, on one thread."""
    sheet, parser = entailment.read_table(table), load_parser(wanted="graph")
    pairs = entailment.problems(sheet)
    texts = list(dict.fromkeys(text for each in pairs for text in (each.premise, each.hypothesis)))
    semgraft.entails_file(sheet.rows[:20])
    ratios = []
    for _ in range(rounds):
        start = time.process_time()
        parser.parse(texts)
        parsed = time.process_time()
        semgraft.entails_file(sheet.rows)
        parsing, answering = parsed - start, time.process_time() - parsed
        ratios.append(parsing / answering)
        print(f"a second: {len(pairs) / parsing:.0f} parsed, {len(pairs) / answering:.0f} answered")
    print(f"median ratio: {median(ratios):.2f}")


def scopings(clauses=11):
    """The clauses nest, so there are (2n - 1)!! scopings."""
    sentence = "Every boy said that " + "a girl said that every man said that " * (clauses // 2 - 1)
    semgraft.parse("It rained.")
    times = [time.process_time()]
    graph = semgraft.parse(f"{sentence}a girl said that no dog barked.")
    times.append(time.process_time())
    count = semgraft.readings(graph).count
    times.append(time.process_time())
    listed = list(semgraft.readings(graph, limit=10))
    times.append(time.process_time())
    steps = ("parse", f"count {count:,} scopings", f"list {len(listed)} readings")
    for step, (start, end) in zip(steps, pairwise(times), strict=True):
        print(f"{step}: {1000 * (end - start):.0f} ms")


if __name__ == "__main__":
    {"gold": gold, "speed": speed, "scopings": scopings}[sys.argv[1]](*sys.argv[2:])
