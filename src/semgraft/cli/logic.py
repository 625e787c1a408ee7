"""Commands on logic: scope readings and entailment."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

import semgraft
from semgraft.cli.flags import File, Flag, Json, Repeated, flags_of, print_json, require_one
from semgraft.errors import InputError, log
from semgraft.io.tables import rows_of, write_delimited
from semgraft.logic.entailment import Answers
from semgraft.logic.readings import graphs_in

_LISTED_IN_JSON = 1000


@flags_of("readings", sentence=None)
def readings(
    *sentences: str, file: File = None, count: Flag = False, json: Json = False, **options: Any
) -> None:
    """Print each distinct reading of each sentence as a formula, the surface order first.

    Args:
        sentences: English sentences, each in quotes.
        file: One sentence a line, or MRS, DMRS or a profile; `-` is standard input.
        count: Print the number of scopings, before any are merged as equivalent.
    """
    require_one(sentences, file, 'readings "Every dog chased a cat."')
    given: Iterable[str | semgraft.Graph] = sentences or graphs_in(str(file), options.get("model"))
    for number, each in enumerate(given, 1):
        found = semgraft.readings(each, **options)
        if json:
            listed = {} if count else {"readings": [*islice(found, found.limit or _LISTED_IN_JSON)]}
            said = {"text": found.text, "count": found.count, **listed}
            print_json({**said, "reason": found.reason, "untreated": found.untreated})
            continue
        for line in [found.count] if count else found:
            print(line)
        print(end="" if count else "\n", flush=True)
        if found.reason:
            log.warning("sentence %d: %s", number, found.reason)
        if found.untreated:
            log.warning("sentence %d: left opaque: %s", number, ", ".join(found.untreated))


@flags_of("entails")
def entails(
    *,
    premise: Repeated = (),
    hypothesis: str | None = None,
    file: File = None,
    explain: Flag = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Say whether the hypothesis follows: entailment, contradiction or neutral.

    Args:
        premise: One sentence or several. May be repeated.
        file: A table with `premise` and `hypothesis`, or sick:train, sick:dev, sick:test or fracas.
        explain: Also print the formulas, and the axioms that the proof used.
        json: Print JSON: for a table, its scores if it has gold labels, and otherwise its rows.
    """
    if file is not None and not (premise or hypothesis or explain):
        return _print_table(semgraft.entails_file(file, **options), json)
    if file is not None or not premise or hypothesis is None:
        fix = 'Try: semgraft entails --premise "No dog ran." --hypothesis "No poodle ran."'
        raise InputError("give either --premise and --hypothesis, or --file alone", fix)
    verdict = semgraft.entails(premise, hypothesis, **options)
    if json:
        return print_json(verdict)
    print(verdict)
    if explain:
        print(verdict.explain())
    elif verdict.why not in ("proved", "no proof"):
        log.warning("%s", verdict.explain().partition("\n")[0])


def _print_table(answers: Answers, json: bool) -> None:
    if not json:
        write_delimited(rows_of(answers.rows), sys.stdout)
    try:
        scores = answers.scores()
    except InputError as error:
        if json:
            raise
        log.warning("the answers are not scored: %s", error)
        return
    if json:
        print_json(scores or answers.rows)
    elif scores:
        for name, own in [*(scores.categories or {}).items(), ("overall", scores)]:
            log.info("%s: accuracy %.1f of %d", name, own.accuracy, own.total)
