from functools import cache

import pytest

from semgraft import lm
from tests.lm.support import SMALL, corpus, save_tiny_model, write_corpus


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    sizes = {"train": 160, "dev": 30}
    return {
        name: write_corpus(folder / f"{name}.mrp", corpus(size, seed))
        for seed, (name, size) in enumerate(sizes.items())
    }


@pytest.fixture(scope="session")
def trained(tiny, data, tmp_path_factory):
    """The folder of a model of each kind, trained when it is first asked for."""

    @cache
    def folder(slices, **settings):
        out = tmp_path_factory.mktemp(slices)
        lm.train(lm=tiny, slices=slices, **data, out=out, settings=SMALL | settings)
        return out

    return folder
