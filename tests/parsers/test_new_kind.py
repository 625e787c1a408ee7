"""A new parser is one module, here this one, and one line."""

import msgspec

import semgraft
from semgraft.parsers import KINDS
from semgraft.parsers.sentences import refused


class Settings(msgspec.Struct):
    rows: int = 100


SETTINGS, PRESETS = Settings, {"default": {}}


class Memory:
    def __init__(self, graphs):
        self.graphs = {graph.text: graph for graph in graphs}

    def parse(self, sentences):
        return [self.graphs.get(text) or refused(text, "it is new") for text in sentences]

    def describe(self):
        return f"{len(self.graphs)} sentences"


def train(job, settings):
    job.finish({"rows.json": msgspec.json.encode(job.train[: settings.rows])}, {})


def load(stored, device):
    return Memory(stored.json("rows.json", list[semgraft.Graph]))


def test_it_joins_every_command(monkeypatch, tmp_path, cli):
    monkeypatch.setitem(KINDS, "memory", __name__)
    cli("train", "memory", "--train", "demo:dev", "--set", "rows=3", "--out", tmp_path)
    assert semgraft.evaluate(tmp_path, "demo:dev").correct == 3
    assert cli("rules", "--model", tmp_path).out == "3 sentences\n"
    assert "no parse: it is new" in cli("parse", "Owls hoot.", "--model", tmp_path).err
    assert "--best needs a grammar" in cli("parse", "Hm.", "--best", 2, "--model", tmp_path).err
