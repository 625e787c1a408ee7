import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from semgraft import InputError, datasets
from semgraft.datasets import benchmarks, download
from semgraft.datasets.download import Published, locate
from semgraft.datasets.languages.plans import PRESETS
from semgraft.scoring.accuracy import recursion_depth

CONTENT = b"Zed\tZed\tprimitive\n"
FILE = Published("toy/train.tsv", "train.tsv", hashlib.sha256(CONTENT).hexdigest())


class Mirror(SimpleHTTPRequestHandler):
    def do_GET(self):
        """Each file named `busy…` is used up by one answer of 503."""
        if busy := next(Path(self.directory).glob("busy*"), None):
            busy.unlink()
            return self.send_error(503)
        return super().do_GET()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that a loopback server offers as the mirror."""
    (folder := tmp_path / "upstream").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(Mirror, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("SEMGRAFT_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("SEMGRAFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("SEMGRAFT_DATA", raising=False)
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_cached_and_a_damaged_copy_is_fetched_again(served):
    (served / "train.tsv").write_bytes(CONTENT)
    locate(FILE).write_bytes(b"damaged")
    assert locate(FILE).read_bytes() == CONTENT
    (served / "train.tsv").unlink()
    assert locate(FILE).read_bytes() == CONTENT


def test_a_download_with_another_checksum_is_not_kept(served, tmp_path):
    (served / "train.tsv").write_bytes(b"something else")
    with pytest.raises(InputError, match="checksum"):
        locate(FILE)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_busy_server_is_asked_again_but_not_for_ever(served, monkeypatch):
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    (served / "train.tsv").write_bytes(CONTENT)
    for number in range(5):
        (served / f"busy{number}").touch()
    with pytest.raises(InputError, match="HTTP 503"):
        locate(FILE)
    assert len(list(served.glob("busy*"))) == 2
    assert locate(FILE).read_bytes() == CONTENT


def test_a_failed_download_names_the_way_round_it(served, cli):
    status, out, err = cli("convert", "slog:dev", "--to", "varfree")
    assert (status, out) == (2, "")
    assert "HTTP 404" in err and "SEMGRAFT_DATA" in err and "trying again" not in err


def test_the_pinned_files_are_the_published_ones(real_data):
    rows = [line.split("\t") for line in (real_data / "SOURCES.tsv").read_text().splitlines()]
    sources = {Published(row[0], "/".join(row[1:4]), row[6]) for row in rows}
    assert set(download.pinned().values()) <= sources


@pytest.mark.parametrize("corpus", ["geo-question", "geo-query", "geo-length"])
def test_geoquerys_splits_share_out_its_rows(real_data, corpus):
    splits = [datasets.load(f"{corpus}:{split}") for split in benchmarks.SPLITS[corpus]]
    assert sorted(int(graph.id) for split in splits for graph in split) == list(range(880))
    listed = (real_data / "geoquery" / corpus[4:] / "test.txt").read_text().split()
    assert {graph.id for graph in splits[2]} == set(listed)
    assert {graph.kind for split in splits for graph in split} == {"term"}


def test_scan_is_read_as_strings(real_data):
    test = datasets.load("scan-length:test")
    assert len(test) == 3920 and min(len(graph.nodes) for graph in test) == 24


def test_a_format_for_a_named_split_is_checked_and_remarked_on(cli):
    assert "unknown format" in cli("convert", "demo:dev", "--to", "cogs", "--from", "banana").err
    assert "is not used" in cli("convert", "demo:dev", "--to", "cogs", "--from", "mrp").err


def test_each_preset_language_has_a_name():
    named = {name for name, module in datasets.CORPORA.items() if module == "languages"}
    assert named == {f"lang-{preset}" for preset in PRESETS}


def test_a_mistyped_split_suggests_the_right_one():
    with pytest.raises(InputError, match="Did you mean 'slog:gen'"):
        datasets.load("slog:gem")


def test_the_demo_is_seeded_and_holds_out_structures():
    train, dev, gen = (datasets.load(f"demo:{split}") for split in ("train", "dev", "gen"))
    assert gen == datasets.load("demo:gen")
    assert not {graph.text for graph in train} & {graph.text for graph in dev + gen}
    assert max(map(recursion_depth, train)) == 2 < max(map(recursion_depth, gen))
    assert {"nmod", "nmod.in", "ccomp", "xcomp"} <= {e.label for g in train for e in g.edges}


def test_samples_are_seeded_and_nested():
    graphs = datasets.load("demo:dev")
    small, large = datasets.sample(graphs, 10, 3), datasets.sample(graphs, 50, 3)
    assert len(small) == 10 and set(small) < set(large)
    assert small != datasets.sample(graphs, 10, 4)
