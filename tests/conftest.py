import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")
# Test workers share the cores, and torch slows down badly when its threads outnumber them.
os.environ.setdefault("OMP_NUM_THREADS", "1")


class Result(NamedTuple):
    status: int
    out: str
    err: str


def pytest_collection_modifyitems(items):
    """The slowest file starts first, or one worker ends it long after the other has finished."""
    items.sort(key=lambda item: item.path.name != "test_manual.py")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SEMGRAFT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of published data. Without it a test skips, or, in CI, fails."""
    folder = os.environ.get("SEMGRAFT_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder)
    (pytest.fail if os.environ.get("CI") else pytest.skip)("SEMGRAFT_DATA names no data folder")


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""
    from semgraft.cli import run

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call
