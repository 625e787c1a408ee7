"""`semgraft reproduce`: one command for each paper."""

from cyclopts import App

app = App(name="reproduce", help="Rebuild a paper's tables and figures, ours beside the published.")
app.command("semgraft.cli.experiments:reproduce_dear", name="dear", help="The parsers on SLOG.")
app.command("semgraft.cli.slices:reproduce", name="slices", help="The graph-slice language models.")
app.command(
    "semgraft.cli.exporting:reproduce_english", name="english", help="The shipped English models."
)
