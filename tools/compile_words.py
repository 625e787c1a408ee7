"""Compile the English word list, from WordNet 3.0 and the English Resource Grammar's irregs.tab.

python tools/compile_words.py /usr/share/wordnet $SEMGRAFT_DATA/eds/semi/irregs.tab.gz
"""

import gzip
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from semgraft.io.text import open_text
from semgraft.text.english import WORDS_FILE

PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
SENSE_PARTS = dict(zip("12345", "nvara", strict=True))
INFLECTION = re.compile(r"(N)_PL|(V)_(?:PST|PSP|PRP|3S)")


def compiled(wordnet: Path, irregs: Path) -> dict[str, object]:
    """Single words in small letters, commonest first; and each irregular form's lemmas."""
    uses = Counter[tuple[str, str]]()
    for line in (wordnet / "cntlist.rev").read_text().splitlines():
        key, _, count = line.split()
        word, sense = key.split("%")
        uses[SENSE_PARTS[sense[0]], word] += int(count)
    forms = {part: defaultdict[str, set[str]](set) for part in PARTS}
    for _, line in open_text(irregs):
        if len(row := line.split()) == 3 and (found := INFLECTION.match(row[1])):
            forms[(found[1] or found[2]).lower()][row[0]].add(row[2])
    words, irregular = {}, {}
    for part, name in PARTS.items():
        lines = (wordnet / f"data.{name}").read_text().splitlines()
        synsets = [line.split() for line in lines if not line.startswith(" ")]
        listed = {w.split("(")[0] for row in synsets for w in row[4 : 4 + 2 * int(row[3], 16) : 2]}
        for form, *lemmas in map(str.split, (wordnet / f"{name}.exc").read_text().splitlines()):
            forms[part][form].update(set(lemmas) & listed)

        def ranked(found: set[str], part: str = part) -> str:
            plain = (word for word in found if re.fullmatch("[a-z]+", word))
            return " ".join(sorted(plain, key=lambda word: (-uses[part, word], word)))

        words[part] = ranked(listed)
        pairs = ((form, ranked(lemmas)) for form, lemmas in sorted(forms[part].items()))
        irregular[part] = {form: found for form, found in pairs if found and form.isalpha()}
    common = {word for (_, word), count in uses.items() if count > 1 and word.isalpha()}
    notice = [line.strip().partition(" ")[2].strip() for line in lines if line.startswith(" ")]
    tables = {"words": words, "irregular": irregular, "common": " ".join(sorted(common))}
    return {"format_version": 1, "notice": notice, **tables}


if __name__ == "__main__":
    content = json.dumps(compiled(*map(Path, sys.argv[1:])), separators=(",", ":"))
    WORDS_FILE.write_bytes(gzip.compress(content.encode(), mtime=0))
