"""Pretrained models, from the Hugging Face hub or a folder. No code or pickle of theirs is run."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from semgraft.errors import InputError

_NO_CODE = {"trust_remote_code": False}
_WEIGHTS = {"dtype": "float32", "use_safetensors": True}


def tokenizer(name: str | Path) -> Any:
    return _fetch("AutoTokenizer", name, "tokenizer", {})


def config(name: str | Path, what: str = "encoder") -> Any:
    return _fetch("AutoConfig", name, what, {})


def causal_model(name: str | Path, **options: Any) -> Any:
    return _fetch("AutoModelForCausalLM", name, "model", _WEIGHTS | options)


def encoder(name: str | Path, **options: Any) -> Any:
    return _fetch("AutoModel", name, "encoder", _WEIGHTS | options)


def encoder_from_config(values: Mapping[str, Any]) -> Any:
    """An untrained encoder of the shape that a stored configuration describes."""
    from transformers import AutoConfig, AutoModel

    return AutoModel.from_config(AutoConfig.for_model(**values), **_NO_CODE)


def fingerprint(network: Any) -> str:
    """A hash of a network's weights as loaded, whatever their names."""
    hashes = [
        hashlib.sha256(weight.detach().cpu().contiguous().numpy().data).digest()
        for weight in network.parameters()
    ]
    return hashlib.sha256(b"".join(sorted(hashes))).hexdigest()


def absolute(name: str | Path) -> str:
    """A model's name, such that it means the same from any directory."""
    return str(Path(name).resolve() if Path(name).is_dir() else name)


def find(name: str, folder: Path) -> str:
    """A pretrained model's folder that has moved is looked for in and beside the model's own."""
    if not Path(name).is_absolute():
        return name
    places = (Path(name), folder / Path(name).name, folder.resolve().parent / Path(name).name)
    return next((str(place) for place in places if (place / "config.json").is_file()), name)


def _fetch(auto_class: str, name: str | Path, what: str, options: dict[str, Any]) -> Any:
    """Keep transformers quiet while it loads, and turn its many failures into one message."""
    import transformers
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return getattr(transformers, auto_class).from_pretrained(str(name), **options, **_NO_CODE)
    except Exception as error:  # The hub, HTTP, JSON and Rust layers share no base class.
        if "trust_remote_code" in str(error):
            cause = f"the {what} needs code of its own, which semgraft never runs"
            fix = "Choose a model of an architecture that transformers itself provides."
            raise InputError(cause, fix, path=name) from None
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)[:200]
        verb = "read" if Path(name).is_dir() else "fetched"
        fix = (
            "Check the name and the connection. A model is a name on the Hugging Face hub, such "
            "as gpt2, or a folder written by `save_pretrained` or `semgraft lm train`."
        )
        raise InputError(f"the {what} cannot be {verb} ({reason})", fix, path=name) from None
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
