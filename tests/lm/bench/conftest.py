import pytest

from semgraft import lm


@pytest.fixture(scope="session")
def model(tiny):
    return lm.load(tiny)


@pytest.fixture(scope="session")
def gpt2():
    return lm.load("gpt2")
