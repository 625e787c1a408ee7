"""A search of a million sentences, against spaCy's DependencyMatcher on documents in memory.

    python benchmarks/search_speed.py FOLDER

The corpus is ewt:train, copied 80 times under new ids within the database. It is kept in FOLDER.
spaCy is timed on one copy, and its time multiplied by 80. All times are processor time, summed
over threads. semgraft's call includes opening the index.
"""

import subprocess
import sys
import time
from pathlib import Path

import semgraft
from semgraft.corpus import database

COPIES, ROUNDS = 80, 3
PATTERN = (
    "pattern { V [upos=VERB]; V -[nsubj]-> S; V -[obj]-> O; O [upos=NOUN] } "
    "without { V -[aux]-> * }"
)
# A child's own `ru_maxrss` starts from that of its parent, which holds spaCy's documents.
CHILD = """import sys, time; from semgraft import search
pattern, index, count = sys.argv[1:]
started = time.process_time()
found = search(pattern, index, count=count == "True")
print(time.process_time() - started, time.process_time(), found if count == "True" else len(found))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""


def build(path):
    one = semgraft.index("ewt:train", out=path.with_name("ewt.duckdb"))
    with database.connected(file=path, options=database.STORAGE) as tables:
        tables.run(f"ATTACH '{one}' AS one (READ_ONLY)")
        tables.create()
        [(size,)] = tables.run("SELECT graphs FROM one.about")
        for copy in range(COPIES):
            moved = f"graph + {copy * size} AS graph"
            for name in ("graphs", "nodes", "edges"):
                changed = f"{moved}, id || '-{copy}' AS id" if name == "graphs" else moved
                own = "* EXCLUDE (" + ", ".join(f"{e}_{c}" for e, c in database._OF_ENDS) + ")"
                rows = f"SELECT {own if name == 'edges' else '*'} FROM one.{name}"
                tables.run(f"INSERT INTO new_{name} SELECT * REPLACE ({changed}) FROM ({rows})")
            if copy % 5 == 4:  # About the size of a block that `index` sorts.
                tables.settle()
        total = f"{COPIES * size} AS graphs"
        tables.run(f"CREATE TABLE about AS SELECT * REPLACE ({total}) FROM one.about")
        tables.run("CHECKPOINT corpus")


def ours(index, count):
    """In a new process: the call's seconds, the process's, the matches, and the peak in kB."""
    command = [sys.executable, "-c", CHILD, PATTERN, index, str(count)]
    return [*map(float, subprocess.check_output(command).split())]


def peer(docs):
    from spacy.matcher import DependencyMatcher

    def child(name, **attributes):
        return {"LEFT_ID": "V", "REL_OP": ">", "RIGHT_ID": name, "RIGHT_ATTRS": attributes}

    matcher = DependencyMatcher(docs[0].vocab)
    verb = {"RIGHT_ID": "V", "RIGHT_ATTRS": {"POS": "VERB"}}
    matcher.add("found", [[verb, child("S", DEP="nsubj"), child("O", DEP="obj", POS="NOUN")]])
    started = time.process_time()
    # The matcher has no negation, so its matches are filtered.
    count = sum(
        all(word.dep_ != "aux" for word in doc[verb].children)
        for doc in docs
        for _, (verb, _, _) in matcher(doc)
    )
    return (time.process_time() - started) * COPIES, count * COPIES


def main(folder):
    index = Path(folder, "million.duckdb")
    if not index.exists():
        build(index)
    docs = [*map(semgraft.to_spacy, semgraft.datasets.stream("ewt:train"))]
    rounds = [(peer(docs), ours(index, True), ours(index, False)) for _ in range(ROUNDS)]
    (spacy, count), counted, listed = (min(each) for each in zip(*rounds, strict=True))
    assert count == counted[2] == listed[2]
    print(f"{len(docs) * COPIES:,} sentences, {index.stat().st_size >> 20} MB, {count:,} matches")
    print(f"spaCy, from a sample of {len(docs):,}: {spacy:.1f} s")
    for name, (call, whole, _, peak) in {"count": counted, "every row": listed}.items():
        said = f"{call:.2f} s, {spacy / call:.0f} times as fast"
        print(f"{name}: {said}; with imports {whole:.2f} s; {peak / 1024:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
