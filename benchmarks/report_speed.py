"""Opening a report with 17,000 examples a run: python -m benchmarks.report_speed

The two runs are SLOG's gold forms, and the same with every `theme` turned into an `agent`.
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import timed
from semgraft import datasets
from semgraft.report import write_report

OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]


def write(folder):
    forms = "\n".join(graph.to("cogs") for graph in datasets.stream("slog:gen"))
    systems = {"spoiled": forms.replace("theme", "agent"), "gold": forms}
    for name, text in systems.items():
        (folder / name).write_text(text)
    write_report([], folder / "r.html", "slog:gen", predictions={n: folder / n for n in systems})
    return folder / "r.html"


def measure(page, report):
    """Seconds on the clock, and of the page's own processor time, until examples show."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def used():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "ProcessTime")

    # The first visit starts the page's process, which a user's browser has done already.
    page.goto(report.parent.as_uri())
    before = used()
    seconds, _ = timed(lambda: (page.goto(report.as_uri()), page.wait_for_selector("article")))
    return seconds, used() - before


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = write(Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        clock, processor = measure(browser.new_context(offline=True).new_page(), report)
        size = report.stat().st_size / 1e6
        print(f"{size:.1f} MB opens in {clock:.2f} s, with {processor:.2f} s of processor time")
