"""`export`, as users call it. The work, which needs torch, is in `neural`."""

from __future__ import annotations

from pathlib import Path

from semgraft import datasets
from semgraft.datasets import Data
from semgraft.errors import InputError, log
from semgraft.parsers.loading import load_parser, model_folder
from semgraft.parsers.protocols import Parser
from semgraft.store.folder import StoredModel


def export(model: str | Path, dev: Data, *, out: str | Path, format: str | None = None) -> Parser:
    """Store a `neural` model in 8 bits for ONNX Runtime, where it parses without torch.

    Args:
        model: The folder that `train neural` wrote.
        dev: Gold data like the model's own. It sets the range of the 8 bits, and calibrates
            the confidence.
        out: The exported model's folder.
        format: The data's format, if not as recognised.

    Example:
        >>> semgraft.export("my-ud", "ewt:dev", out="my-fast-ud")
        Traceback (most recent call last):
        semgraft.errors.InputError: my-ud: no such model folder...
    """
    stored = StoredModel(model_folder(model))
    if stored.recipe.kind != "neural":
        cause = f"holds a model of the kind '{stored.recipe.kind}'"
        raise InputError(cause, "Only `neural` models are exported.", path=model)
    gold = datasets.load(dev, format)

    from semgraft.nn.checkpoints import WEIGHTS_FILE
    from semgraft.parsers.neural.exporting import export_parsers
    from semgraft.parsers.neural.parser import NeuralParser

    parser, decoder = NeuralParser.load(stored, "cpu"), stored.recipe.settings["decoder"]
    if any((graph.kind == "tree") != (parser.notation == "conllu") for graph in gold):
        cause = "one of the model and the dev set has trees, and the other does not"
        raise InputError(cause, "Give data like that which the model was trained on.")
    if decoder == "composer":
        log.warning("the Composer is not exported: the decoder will be `unrestricted`")
        decoder = "unrestricted"
    source = {"weights": stored.manifest.files[WEIGHTS_FILE]}
    export_parsers({Path(out): (parser, gold)}, source, decoder)
    return load_parser(out)
