"""Counts of scopings against brute force, and the readings that are listed."""

import random
from itertools import islice, permutations
from math import factorial, prod

import pytest
from delphin.codecs import simplemrs

import semgraft
from semgraft.formats import mrs, profiles
from semgraft.logic.chart import Chart
from semgraft.logic.discourse import Discourse
from semgraft.logic.formulas import shape
from semgraft.logic.readings import distinct, prepared
from semgraft.logic.structure import Structure
from semgraft.logic.translation import Translation


class Builder:
    """Writes an MRS. Each call returns the variable or the label that it made."""

    def __init__(self):
        self.rels, self.qeqs, self.last = [], [], 1

    def new(self, sort):
        self.last += 1
        return f"{sort}{self.last}"

    def hole(self, label):
        self.qeqs.append(f"{(hole := self.new('h'))} qeq {label}")
        return hole

    def say(self, predicate, *arguments, label=None, own=None):
        label = label or self.new("h")
        roles = " ".join(f"ARG{n}: {value}" for n, value in enumerate(arguments, 1))
        own = own or self.new("e")
        self.rels.append(f"[ {predicate} LBL: {label} ARG0: {own} {roles} ]")
        return label

    def noun(self, determiner="_every_q"):
        x, label = self.new("x"), self.new("h")
        holes = f"RSTR: {self.hole(label)} BODY: {self.new('h')}"
        self.rels.append(f"[ {determiner} LBL: {self.new('h')} ARG0: {x} {holes} ]")
        return x, self.say(f"_noun{x}_n_1", label=label, own=x)

    def text(self, top):
        qeqs = " ".join([f"h0 qeq {top}", *self.qeqs])
        return f"[ TOP: h0 RELS: < {' '.join(self.rels)} > HCONS: < {qeqs} > ]"

    def graph(self, top):
        return semgraft.datasets.loads(self.text(top), "mrs")[0]


def random_mrs(rng, nouns, nets, determiners=("_every_q",)):
    """Nouns hang from clauses or from other nouns. Unless `nets`, variables are used anywhere."""
    made = Builder()
    labels = [top := made.say("_rain_v_1")]
    for _ in range(rng.randrange(3)):
        labels.append(top := made.say(rng.choice(["neg", "_might_v_modal"]), made.hole(top)))
    labels = labels if not nets else labels[:1]
    for _ in range(nouns):
        x, label = made.noun(rng.choice(determiners))
        everywhere = [*labels, label]
        for place in rng.sample(everywhere, rng.randrange(3)) if not nets else [rng.choice(labels)]:
            made.say(f"_with{x}_a_1", x, label=place)
        labels.append(label)
    return made, top


def brute_force(structure):
    """Every way to put a label in each hole that makes a tree and meets each condition."""
    labels = {rel.label for rel in structure.rels}
    qeq = {each.hi: each.lo for each in structure.hcons}
    bodies = {rel.label: rel.args["BODY"] for rel in structure.rels if "BODY" in rel.args}
    holes = [*qeq, *bodies.values()]
    floating = sorted(labels - {v for rel in structure.rels for v in rel.args.values()})
    quantified = {rel.iv for rel in structure.rels if "BODY" in rel.args}

    def visited(handle, plugging, bound):
        here = [rel for rel in structure.rels if rel.label == plugging.get(handle, handle)]
        bound = bound | {rel.iv for rel in here if "BODY" in rel.args}
        values = [value for rel in here for value in rel.args.values()]
        if not quantified.intersection(values) <= bound:
            return -len(structure.rels)
        below = {value for value in values if value in plugging or value in labels}
        return len(here) + sum(visited(value, plugging, bound) for value in below)

    def leads_down(hole, label, plugging):
        for _ in holes:
            if plugging[hole] == label or plugging[hole] not in bodies:
                return plugging[hole] == label
            hole = bodies[plugging[hole]]

    for order in permutations(floating) if len(floating) == len(holes) else ():
        plugging = dict(zip(holes, order, strict=True))
        met = all(leads_down(hole, label, plugging) for hole, label in qeq.items())
        if met and visited(structure.top, plugging, set()) == len(structure.rels):
            yield plugging


def test_counts_equal_brute_force_on_nets_and_on_other_structures():
    rng, kinds = random.Random(0), set()
    for trial in range(70):
        made, top = random_mrs(rng, rng.randint(1, 2) + (trial % 30 == 0), nets=trial % 3 == 0)
        if len(made.qeqs) > 5:
            continue
        expected = len(list(brute_force(simplemrs.decode(made.text(top)))))
        chart = Chart(Structure(made.graph(top)))
        assert chart.count() == chart.count_by_splits(chart.whole) == expected
        kinds.add((chart.is_net, chart.count_as_tree() is not None))
    assert kinds == {(True, True), (True, False), (False, False)}


def test_the_count_as_a_tree_equals_the_count_by_splits_on_larger_structures():
    rng, trees = random.Random(1), 0
    for trial in range(100):
        made, top = random_mrs(rng, rng.randint(3, 6), nets=trial % 2)
        chart = Chart(Structure(made.graph(top)))
        trees += (count := chart.count_as_tree()) is not None
        assert count in (None, chart.count_by_splits(chart.whole))
    assert trees >= 50


def test_counts_equal_brute_force_on_the_grammars_test_suite(real_data):
    graphs = profiles.read(real_data / "eds/profiles/mrs")
    small = [graph for graph in graphs if len(mrs.to_mrs(graph).hcons) <= 4]
    assert len(small) > 80
    for graph in small:
        assert semgraft.readings(graph).count == len(list(brute_force(mrs.to_mrs(graph))))


@pytest.mark.parametrize("determiners", [["_a_q"], ["_every_q", "_a_q"], ["_most_q"]])
def test_a_billion_scopings_are_counted_and_the_first_readings_stream(determiners):
    made = Builder()
    top = made.say("_rain_v_1")
    for determiner in (determiners * 20)[:20]:
        made.say("_with_a_1", made.noun(determiner)[0], label=top)
    found = semgraft.readings(made.graph(top))
    assert found.count == factorial(20)
    assert len(set(islice(found, 5))) == (1 if determiners == ["_a_q"] else 5)
    assert not found.reason


def test_nested_clauses_have_a_double_factorial_of_scopings():
    made = Builder()
    top = made.say("_sleep_v_1", made.noun()[0])
    for _ in range(29):
        top = made.say("_say_v_1", made.noun()[0], made.hole(top))
    assert semgraft.readings(made.graph(top)).count == prod(range(1, 60, 2))


def all_pluggings(chart, parts):
    if not parts:
        yield {}
        return
    for split in chart.splits(parts[0], chart.roots(parts[0])):
        for rest in all_pluggings(chart, split.parts + parts[1:]):
            yield {parts[0].hole: chart.labels[split.root], **rest}


def test_skipping_orders_that_commute_loses_no_reading():
    rng, merged = random.Random(2), 0
    for _ in range(60):
        made, top = random_mrs(rng, rng.randint(2, 3), True, ("_every_q", "_a_q", "_a_q", "_no_q"))
        (s,) = prepared([made.graph(top)])
        chart = Chart(s)
        scopings = all_pluggings(chart, [chart.whole])
        every = {shape(Translation(s, each, Discourse()).meaning().formula) for each in scopings}
        assert sorted(shape(meaning.formula) for _, meaning in distinct(s)) == sorted(every)
        merged += len(every) < chart.count()
    assert merged > 10


def test_a_structure_with_no_scoping_counts_nought_and_one_that_is_no_net_says_so(cli, tmp_path):
    none, loose = Builder(), Builder()
    none.say("_snow_v_1")
    loose.noun()
    text = "\n".join(each.text(each.say("_rain_v_1")) for each in (none, loose))
    (tmp_path / "odd.mrs").write_text(text)
    status, out, err = cli("readings", "--file", tmp_path / "odd.mrs", "--count")
    assert (status, out) == (0, "0\n1\n") and "no net" in err
    assert cli("readings", "--file", tmp_path / "odd.mrs").err.startswith("sentence 1: no scoping")
