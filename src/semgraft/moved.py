"""Where modules and names of earlier releases live now. `importing` answers for them."""

# A row moves a module, "old": "new", or one name, "old:name": "new:name".
MOVED = {
    "api:convert": "datasets.conversion:convert",
    "evaluations": "results.evaluations",
    "experiments.tabular": "io.tables",
    "formats.alignment": "formats.logical.alignment",
    "formats.cogs": "formats.logical.cogs",
    "formats.conjuncts": "formats.logical.conjuncts",
    "formats.recogs": "formats.logical.recogs",
    "formats.rows": "formats.logical.rows",
    "formats.text": "io.text",
    "formats.tokens": "text.tokens",
    "formats.varfree": "formats.logical.varfree",
    "parsers.base": "parsers.protocols",
    "parsers.fitting": "parsers.torch_training",
    "parsers.gold": "parsers.logical.gold",
    "parsers.lexicon": "parsers.logical.lexicon",
    "parsers.loading": "parsers.running",
    "parsers.neural.spelling": "text.lemmas",
    "parsers.sequences": "parsers.logical.seq2seq",
    "parsers.stand_ins": "parsers.logical.stand_ins",
    "parsers.tagging": "parsers.logical.tagging",
    "parsers.words": "text.words",
    "parsers.words:RealTextParser": "parsers.protocols:WordParser",
    "runs.files": "io.files",
}
