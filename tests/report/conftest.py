"""The report is tested in real Chromium."""

import os
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

import semgraft
from semgraft import datasets
from semgraft.formats.logical import cogs
from tests.experiments.test_stored import STORED
from tests.helpers import free_graph, reread, write_rows
from tests.report.support import HOSTILE


@pytest.fixture(scope="package")
def tab():
    """One tab serves all tests, as each new one costs a process."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        # No name resolves, so the browser itself reaches for no host either.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=path, args=[*offline, "--disable-gpu"])
        expect.set_options(timeout=20_000)
        yield browser.new_context(offline=True).new_page()


@pytest.fixture
def open_page(tab):
    problems = []

    def note_fault(error):
        problems.append(error)

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            problems.append(request.url)

    def opened(path, view="", width=1280):
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 720})
        tab.goto(path.as_uri() + view)
        expect(tab.locator("#count")).to_contain_text(" of ")
        return tab

    tab.on("pageerror", note_fault)
    tab.on("request", note_request)
    yield opened
    tab.remove_listener("pageerror", note_fault)
    tab.remove_listener("request", note_request)
    assert not problems


@pytest.fixture(scope="package")
def report(tmp_path_factory):
    """Three parsers on demo:gen, on some deep sentences, and on one that holds markup."""
    folder = tmp_path_factory.mktemp("report")
    hostile = replace(cogs.read_form("sleep.agent(x_3,Emma)", HOSTILE), category="<i>odd</i>")
    deep = sorted(map(free_graph, range(200)), key=lambda graph: len(graph.nodes))[-8:]
    deep = [replace(reread(graph), category="deep") for graph in deep]
    write_rows(folder / "gold.tsv", [*datasets.load("demo:gen")[::2], *deep, hostile])
    semgraft.train("grammar", "demo:dev", out=folder / "grammar")
    for kind in ("dear", "lear"):
        semgraft.train(kind, "demo:dev", out=folder / kind, size=16, epochs=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        semgraft.report.write_report(["dear", "grammar", "lear"], "r.html", "gold.tsv")
    return folder / "r.html"


@pytest.fixture(scope="package")
def language_report(tmp_path_factory):
    """An oracle and a plain model, the second also with `lm judge` and `lm reading` results."""
    page = tmp_path_factory.mktemp("language") / "r.html"
    semgraft.report.write_report(STORED / "language", page)
    return page
