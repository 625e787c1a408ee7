import shutil
import sqlite3

import pytest
import torch

from semgraft import InputError
from semgraft.lm.backbones import LAST, Backbone
from semgraft.lm.backbones.cache import StateCache
from tests.lm.support import save_tiny_model

IDS = [[5, 6, 7], [8]]


@pytest.fixture
def filled(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SEMGRAFT_CACHE", str(tmp_path))
    backbone = Backbone(tiny)
    StateCache(backbone, [1, LAST]).fill(IDS)
    return backbone, next(tmp_path.glob("states/*/last.sqlite"))


def assert_right(cache, backbone):
    for ids, expected in zip(IDS, backbone.states(IDS, cache.layers), strict=True):
        torch.testing.assert_close(cache.states(ids), expected, atol=1e-3, rtol=1e-3)


def test_states_are_computed_once(filled):
    backbone, runs = filled[0], []
    backbone.network.base_model.register_forward_hook(lambda *_: runs.append(1))
    cache = StateCache(backbone, [1, LAST])
    cache.fill(IDS)
    cache.states(IDS[0])
    assert not runs
    assert_right(cache, backbone)


def test_other_weights_do_not_share_the_cache(filled, tmp_path):
    other = Backbone(save_tiny_model(tmp_path / "other", seed=1))
    assert_right(StateCache(other), other)


def test_damaged_states_are_noticed_and_computed_again(filled, caplog):
    backbone, path = filled
    with sqlite3.connect(path) as database:
        database.execute("UPDATE states SET data = zeroblob(length(data))")
    database.close()
    assert_right(StateCache(backbone), backbone)
    assert "are damaged" in caplog.text


@pytest.mark.parametrize("keep", [10, 20_000])
def test_a_file_that_is_cut_short_is_named(filled, keep):
    backbone, path = filled
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=r"(?s)last\.sqlite: the cache is damaged.*Delete"):
        StateCache(backbone).fill(IDS)


def test_a_stale_file_is_named(filled):
    backbone, path = filled
    shutil.copy(path.with_name("layer1.sqlite"), path)
    with pytest.raises(InputError, match="stale"):
        StateCache(backbone)


def test_filling_another_layer_leaves_cached_states_as_they_were(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SEMGRAFT_CACHE", str(tmp_path))
    backbone = Backbone(tiny)
    sentences = torch.randint(50, [200, 12], generator=torch.Generator().manual_seed(0)).tolist()
    sentences = [ids[: 1 + at % 12] for at, ids in enumerate(sentences)]
    before = [StateCache(backbone).states(ids) for ids in sentences]
    StateCache(backbone, [1, LAST]).fill(sentences)
    assert all(map(torch.equal, before, map(StateCache(backbone).states, sentences)))
