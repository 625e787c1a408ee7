"""`entails`: what follows from some sentences, with a proof; and tables of such problems."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, cast

from msgspec import Struct

from semgraft.datasets import entailment as data
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.sheets import Record, Sheet, Table
from semgraft.logic import prover
from semgraft.logic.discourse import Discourse
from semgraft.logic.formulas import Not, Writer, both, opened
from semgraft.logic.readings import prepared
from semgraft.logic.scope import Plugging, Scopings
from semgraft.logic.structure import NoFormula, Structure
from semgraft.logic.translation import Translation
from semgraft.nn.batching import in_chunks
from semgraft.parsers.loading import Model, load_parser
from semgraft.parsers.protocols import DocumentParser

MAX_CHARACTERS = 5_000
"""Of a problem's premises and hypothesis together."""
OTHER_READINGS = 3
"""So many more of each sentence's readings are tried, to see if they change the answer."""

PROVED, NO_PROOF = "proved", "no proof"
_PROBLEMS_AT_ONCE = 2048
_INNER_STOP = re.compile(r"[.?!]\W*\s+\S")

Text = str | Graph
Texts = Text | Iterable[Text]


class Verdict(Struct):
    """What `entails` found. Printed, it is its answer."""

    answer: str
    """entailment, contradiction or neutral."""
    reason: str
    """`proved` or `no proof`; or else why no proof could be had, such as `no parse`."""
    detail: str = ""
    premises: list[str] = []
    """A formula for each sentence. A free variable is a thing that an earlier one introduced."""
    hypothesis: str = ""
    axioms: list[str] = []
    """Those that the proof used."""
    untreated: list[str] = []
    """Words that were left opaque for want of a treatment."""
    other_answers: list[str] = []
    """What another reading of one of the sentences would give."""

    def __str__(self) -> str:
        return self.answer

    def __bool__(self) -> bool:
        return self.answer == "entailment"

    @property
    def why(self) -> str:
        """The reason, and what another reading would change."""
        others = " or ".join(self.other_answers)
        return f"{self.reason}; another reading gives {others}" if others else self.reason

    def explain(self) -> str:
        """The formulas, and the axioms that the proof used."""
        lines = [f"reason: {self.why}" + f": {self.detail}" * bool(self.detail)]
        lines += [f"premise: {each}" for each in self.premises]
        lines += [f"hypothesis: {self.hypothesis}"] * bool(self.hypothesis)
        lines += [f"axiom: {each}" for each in self.axioms]
        return "\n".join(lines + [f"opaque: {word} has no treatment" for word in self.untreated])


class Scores(Struct, omit_defaults=True):
    """Percentages. Precision and recall are of the answers that are not neutral."""

    total: int
    accuracy: float
    precision: float | None
    recall: float | None
    reasons: dict[str, int]
    categories: dict[str, Scores] | None = None


class Answers(Struct):
    """What `entails_file` found: a verdict for each row of the table."""

    sheet: Sheet
    verdicts: list[Verdict]

    @property
    def rows(self) -> list[Record]:
        """The table's rows, with `answer` and `reason` after them."""
        own = {name: f"{name} (given)" for name in ("answer", "reason")}
        given = ({own.get(k, k): cell for k, cell in row.items()} for row in self.sheet.rows)
        pairs = zip(given, self.verdicts, strict=True)
        return [row | {"answer": each.answer, "reason": each.why} for row, each in pairs]

    def scores(self) -> Scores | None:
        """Against the gold labels, if the table has any. Rows without one are not counted."""
        groups = defaultdict[str, list[tuple[Verdict, str]]](list)
        labels = data.labels(self.sheet) if self.sheet.find(data.LABEL) else []
        for one, verdict, label in zip(
            data.problems(self.sheet), self.verdicts, labels, strict=False
        ):
            if label:
                groups[one.category].append((verdict, label))
        if not groups:
            return None
        whole = _scores([*chain(*groups.values())])
        whole.categories = {name: _scores(own) for name, own in sorted(groups.items()) if name}
        return whole


def _scores(judged: list[tuple[Verdict, str]]) -> Scores:
    def percent(marks: list[bool]) -> float | None:
        return 100 * sum(marks) / len(marks) if marks else None

    marked = [(each.answer, label, data.is_right(each.answer, label)) for each, label in judged]
    return Scores(
        len(marked),
        percent([right for *_, right in marked]) or 0.0,
        percent([right for answer, _, right in marked if answer != "neutral"]),
        percent([right for _, label, right in marked if label in ("entailment", "contradiction")]),
        dict(Counter(each.reason for each, _ in judged).most_common()),
    )


def entails(
    premise: Texts, hypothesis: Text, *, same_scene: bool = False, model: Model = None
) -> Verdict:
    """Prove the hypothesis from the premises, or its negation. Otherwise the answer is neutral.

    Args:
        premise: One or several: English, or graphs that were read from MRS or DMRS.
        hypothesis: One sentence.
        same_scene: Take sentences in the present progressive for captions of one scene, as SICK
            does, so that "A man is singing" contradicts "A man is not singing".
        model: A parser that gives MRS, or its folder. Without it, en-mrs.

    Example:
        >>> print(semgraft.entails(["Every dog barked.", "Rex is a poodle."], "Rex barked."))
        entailment
    """
    several = isinstance(premise, Iterable) and not isinstance(premise, str)
    texts: list[Any] = [*(cast(Iterable[Text], premise) if several else [premise]), hypothesis]
    if len(texts) < 2 or not all(isinstance(t, Text) and str(t).strip() for t in texts):
        raise InputError("a premise or the hypothesis is missing", "Give a sentence for each.")
    if sum(len(each) for each in texts if isinstance(each, str)) > MAX_CHARACTERS:
        cause = f"the problem has more than {MAX_CHARACTERS:,} characters"
        raise InputError(cause, "Give only the premises that bear on the hypothesis.")
    parses = _parses([each for each in texts if isinstance(each, str)], model)
    *premises, last = ([each] if isinstance(each, Graph) else parses[each] for each in texts)
    return _judge([*chain(*premises)], last, same_scene, explain=True)


def entails_file(file: Table, *, same_scene: bool = False, model: Model = None) -> Answers:
    """Answer each problem of a table.

    Args:
        file: sick:train, sick:dev, sick:test or fracas; or a file, a data frame or records with
            `premise` and `hypothesis`, or with the headers of SICK, SNLI or MNLI.
        same_scene: As for `entails`.
        model: As for `entails`.

    Example:
        >>> pair = {"premise": "A poodle ran.", "hypothesis": "A dog ran.", "label": "entailment"}
        >>> semgraft.entails_file([pair]).scores().accuracy
        100.0
    """
    sheet, verdicts = data.read_table(file), []
    for problems in in_chunks(data.problems(sheet), _PROBLEMS_AT_ONCE):
        pairs = [(each.premise, each.hypothesis) for each in problems]
        fitting = [pair for pair in pairs if len("".join(pair)) <= MAX_CHARACTERS]
        parses = _parses([*chain(*fitting)], model)
        for premise, hypothesis in pairs:
            if len(premise + hypothesis) > MAX_CHARACTERS:
                verdicts.append(Verdict("neutral", "too large"))
            else:
                verdicts.append(_judge(parses[premise], parses[hypothesis], same_scene))
    return Answers(sheet, verdicts)


def _parses(texts: list[str], model: Model) -> dict[str, list[Graph]]:
    """The graphs of each text's sentences."""
    if not texts:
        return {}
    parser = load_parser(model)
    sentences = {text: [text] for text in texts}
    if isinstance(parser, DocumentParser):
        for text in filter(_INNER_STOP.search, sentences):
            sentences[text] = [sentence for _, sentence in parser.find_sentences([text])] or [text]
    distinct = [*dict.fromkeys(chain(*sentences.values()))]
    graphs = dict(zip(distinct, parser.parse(distinct), strict=True))
    return {text: [graphs[sentence] for sentence in own] for text, own in sentences.items()}


def _judge(
    premises: list[Graph], hypothesis: list[Graph], same_scene: bool, explain: bool = False
) -> Verdict:
    try:
        structures = prepared(premises + hypothesis)
        scopings = [iter(Scopings(each)) for each in structures]
        first, attempt = [*map(next, scopings)], partial(_Attempt, structures, len(premises))
        made = attempt(first)
        if made.reason == NO_PROOF and same_scene and _dispute_a_scene(structures):
            again = attempt(first, scene=True)
            if again.answer == "contradiction":
                made, again.reason = again, "proved for one scene"
    except NoFormula as failure:
        return Verdict("neutral", failure.reason, failure.detail)
    except RecursionError:
        return Verdict("neutral", "too large", "it is nested too deeply")
    verdict = made.explained() if explain else Verdict(made.answer, made.reason)
    # Where the words alone settled it, their order cannot matter.
    for at, others in enumerate(scopings if made.search.solver is not None else []):
        with suppress(NoFormula, RecursionError):
            for other in islice(others, OTHER_READINGS):
                answer = attempt([*first[:at], other, *first[at + 1 :]]).answer
                if answer not in (verdict.answer, *verdict.other_answers):
                    verdict.other_answers.append(answer)
    return verdict


class _Attempt:
    """A search for proofs, under one reading of each sentence. The first `given` are premises."""

    def __init__(
        self,
        structures: list[Structure],
        given: int,
        pluggings: list[Plugging],
        scene: bool = False,
    ) -> None:
        discourse = Discourse(len(_tenses(structures)) < 2, scene)
        asked, self.meanings = structures[given - 1].mood != "question", []
        for at, (s, plugging) in enumerate(zip(structures, pluggings, strict=True)):
            discourse.proving = at >= given
            self.meanings.append(Translation(s, plugging, discourse).meaning(asked and at >= given))
        # What a premise says to exist becomes a constant, to which later sentences may refer.
        self.premises = [opened(each.formula)[1] for each in self.meanings[:given]]
        self.hypothesis = both(*(each.formula for each in self.meanings[given:]))
        known = [formula for each in self.meanings[:given] for formula in each.presupposed]
        claimed = [formula for each in self.meanings[given:] for formula in each.presupposed]
        said = [Not(self.hypothesis), both(self.hypothesis, *claimed), *self.premises, *known]
        self.search = prover.Prover(said, prover.axioms(said, discourse.people, discourse.timeless))
        self.answer, self.reason, self.core = self._decide(range(2, len(said)))

    def _decide(self, facts: range) -> tuple[str, str, list[int]]:
        reason = NO_PROOF
        for goal, answer in enumerate(("entailment", "contradiction")):
            core = self.search.refute([goal, *facts])
            if isinstance(core, list):
                alone = self.search.refute(facts) if goal in core else core
                if isinstance(alone, list):
                    return "neutral", "inconsistent premises", alone
                return answer, PROVED, core
            reason = core if core == "out of steps" else reason
        return "neutral", reason, []

    def explained(self) -> Verdict:
        write = Writer().write
        premises, hypothesis = [*map(write, self.premises)], write(self.hypothesis)
        used = [write(self.search.formulas[at]) for at in self.core if at >= 2 + len(premises)]
        untreated = [*dict.fromkeys(word for each in self.meanings for word in each.untreated)]
        return Verdict(self.answer, self.reason, "", premises, hypothesis, used, untreated)


def _dispute_a_scene(structures: list[Structure]) -> bool:
    """Whether each sentence says what is going on now, as a caption does, and one denies it."""
    captions = all("ongoing pres" in _tenses([s], "pres") for s in structures)
    return captions and any(s.having(("neg",)) for s in structures)


def _tenses(structures: list[Structure], marked: str = "past") -> set[str]:
    """The sentences' tenses. The progressive of the `marked` one counts as another."""
    said = ((s.tense(p.var), s.get(p.var, "PROG")) for s in structures for p in s.predications)
    return {f"ongoing {t}" if (t, going) == (marked, "+") else t for t, going in said if t}
