import subprocess
import sys
from functools import reduce
from importlib import import_module

import pytest

import semgraft
from semgraft.moved import MOVED


def reach(path):
    module, _, name = path.partition(":")
    found = import_module(f"semgraft.{module}")
    return getattr(found, name) if name else found


def test_every_old_path_gives_the_thing_itself():
    for old, new in MOVED.items():
        assert reach(old) is reach(new), old
        assert reduce(getattr, old.replace(":", ".").split("."), semgraft) is reach(new), old


def test_old_paths_work_before_anything_has_imported_them():
    script = """
import semgraft
assert semgraft.formats.cogs.__name__ == "semgraft.formats.logical.cogs"
assert semgraft.evaluations.Result
from semgraft.experiments import tabular
from semgraft.parsers.loading import parse_all
import semgraft.formats.tokens
assert parse_all is semgraft.parse_all and semgraft.formats.tokens.tidy(" a ") == "a"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_name_that_never_was_is_still_missing():
    with pytest.raises(AttributeError, match="nothing"):
        _ = semgraft.formats.nothing
    with pytest.raises(ModuleNotFoundError):
        import_module("semgraft.formats.nothing")
