import json
from collections import Counter

import pytest
from msgspec.structs import replace

import semgraft
from semgraft.datasets import load
from semgraft.datasets.splitting import divergence, parts
from semgraft.formats import string, term
from tests.toy_tasks import drum_calls, kin_questions, write_pairs

TERM = term.read_form("f(g(a), h(b, g(c)))", "Eff of gee")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, forms = tmp_path_factory.mktemp("data"), load("demo:dev")
    found = {
        "string": write_pairs(folder / "drums.tsv", drum_calls(200)),
        "term": write_pairs(folder / "kin.tsv", kin_questions(200, depths=(1, 1, 2, 2, 3))),
    }
    for name in ("cogs", "mrp", "penman"):
        found[name] = folder / name
        found[name].write_text("".join(semgraft.convert(forms, name)), encoding="utf-8")
    return found


def sides(folder):
    named = json.loads((folder / "split.json").read_text())["files"]
    return [load(folder / file) for file in named.values()]


@pytest.mark.parametrize("by", ["length", "depth", "structure", "compounds", "random"])
@pytest.mark.parametrize("kind", ["string", "term", "cogs", "mrp"])
def test_each_row_goes_to_one_side_and_training_has_every_atom(files, tmp_path, kind, by):
    if (kind, by) == ("string", "depth"):
        with pytest.raises(semgraft.InputError, match="every row has a depth of 0"):
            semgraft.split(files[kind], by, tmp_path)
        return
    made = semgraft.split(files[kind], by, tmp_path)
    train, test = sides(tmp_path)
    assert (len(train), len(test)) == (made.train, made.test)
    assert Counter((g.text, g.nodes, g.edges) for g in train + test) == Counter(
        (g.text, g.nodes, g.edges) for g in load(files[kind])
    )
    assert not {g.text for g in train} & {g.text for g in test}
    for atoms in (lambda g: [n.label for n in g.nodes], lambda g: g.text.lower().split()):
        assert {a for g in test for a in atoms(g)} <= {a for g in train for a in atoms(g)}
    if by in ("length", "depth"):
        measure = getattr(parts, by)
        assert sum(measure(g) >= min(map(measure, test)) for g in train) == made.kept_back
    if by == "structure":
        assert all(any(parts.holds(g, each) for each in made.held_out) for g in test)
        assert not any(parts.holds(g, each) for each in made.held_out for g in train)
    again = divergence(train, test)
    assert again.compound_divergence == pytest.approx(made.compound_divergence)


@pytest.mark.parametrize("kind", ["string", "term", "penman"])
def test_compounds_diverge_far_more_than_at_random(files, tmp_path, kind):
    hard, easy = (semgraft.split(files[kind], by, tmp_path / by) for by in ("compounds", "random"))
    assert hard.test == easy.test
    assert hard.compound_divergence > easy.compound_divergence + 0.15
    assert hard.atom_divergence < max(0.03, easy.atom_divergence)


def test_divergences_by_hand():
    train = [term.read_form(form, "") for form in ["f(a)"] * 3 + ["g(b)"]]
    test = [term.read_form(form, "") for form in ("f(a)", "g(a)", "g(c)", "g(b)")]
    found = divergence(train, test)
    shared = (3 * 1) ** 0.5 + (3 * 2) ** 0.5 + (1 * 3) ** 0.5 + 1
    assert found.atom_divergence == pytest.approx(1 - shared / 8)
    assert found.compound_divergence == pytest.approx(1 - (3**0.1 + 1) / 4)
    assert found.unseen_atoms == 1


@pytest.mark.parametrize(
    ("structure", "held"),
    [
        ("f > h > g", True),
        ("h > 2 > g", True),
        ("2 > 2", True),
        ("of GEE", True),
        ("f > c", False),
        ("g > f", False),
        ("h > 1 > g", False),
        ("eff gee", False),
    ],
)
def test_structures_are_paths_or_phrases(structure, held):
    assert parts.holds(TERM, structure) == held


def test_depth():
    assert parts.depth(TERM) == parts.depth(string.read_form(TERM.to("term"), "")) == 3


def test_a_named_structure_never_reaches_training(cli, tmp_path):
    rows = [*drum_calls(100), string.read_form("G p T", "gong before tom softly")]
    data, out = write_pairs(tmp_path / "drums.tsv", rows), tmp_path / "out"
    result = cli("split", data, "--by", "structure", "--hold-out", "tom softly", "--out", out)
    assert "compound divergence: 0." in result.out
    train, test, unused = sides(out)
    assert not any("tom softly" in g.text for g in train)
    assert all("tom softly" in g.text for g in test)
    assert [g.text for g in unused] == ["gong before tom softly"]


def test_a_seed_fixes_the_split_and_other_files_are_never_replaced(cli, files, tmp_path):
    command = ("split", files["term"], "--by", "compounds", "--out", tmp_path, "--json")
    first = cli(*command)
    assert cli(*command) == first
    other = cli(*command, "--seed", 1)
    assert (other.status, "exists already" in other.err) == (2, True)
    assert json.loads((tmp_path / "split.json").read_text()) == json.loads(first.out)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "lenght"], "Did you mean 'length'"),
        (["--by", "length", "--test-share", "20"], "no share"),
        (["--by", "length", "--test-share", "0.001"], "too few"),
        (["--by", "length", "--hold-out", "tom"], "no use for --hold-out"),
        (["--by", "structure", "--hold-out", "tom gently"], "no row has 'tom gently'"),
        (["--by", "structure", "--hold-out", "tom"], "an atom that no other has"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(cli, files, tmp_path, flags, message):
    result = cli("split", files["string"], *flags, "--out", tmp_path / "out")
    assert (result.status, message in result.err) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("by", ["length", "compounds"])
def test_rows_that_share_nothing_cannot_be_split(tmp_path, by):
    rows = [string.read_form(f"T{n} " * n, f"w{n}") for n in range(1, 11)]
    with pytest.raises(semgraft.InputError, match="that no other row has"):
        semgraft.split(rows, by, tmp_path)


def test_without_a_folder_a_split_is_only_measured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measured = semgraft.split("demo:dev", "length", out=None)
    assert not [*tmp_path.iterdir()]
    assert measured == replace(semgraft.split("demo:dev", "length", "made"), files={})
