"""Pretrained models, from the Hugging Face hub or a folder. No code or pickle of theirs is run."""

from __future__ import annotations

import hashlib
import json
import os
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


def is_masked(name: str | Path) -> bool:
    """Whether a model is of BERT's kind. transformers also opens some of those as causal."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    own = config(name, "model")
    decodes = any(
        getattr(own, key, False) for key in ("is_decoder", "is_encoder_decoder", "causal")
    )
    return own.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not decodes


def not_causal(purpose: str) -> InputError:
    cause = f"a masked language model sees later words too, and {purpose} needs a causal one"
    fix = "Use a causal model, such as gpt2. A masked one serves `lm surprisal` and minimal pairs."
    return InputError(cause, fix)


def causal_model(name: str | Path, **options: Any) -> Any:
    if is_masked(name):
        raise not_causal("predicting the next token").at(name)
    return _fetch("AutoModelForCausalLM", name, "model", _WEIGHTS | options)


def masked_model(name: str | Path, **options: Any) -> Any:
    return _fetch("AutoModelForMaskedLM", name, "model", _WEIGHTS | options)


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
        if "use_safetensors" in options:
            _require_safetensors(name)
        return getattr(transformers, auto_class).from_pretrained(str(name), **options, **_NO_CODE)
    except InputError:
        raise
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


def _require_safetensors(name: str | Path) -> None:
    """Without such weights, transformers would have an outside service convert the pickled ones."""
    # A model's files can also send transformers to another repository, which is not seen here.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    settings = _file(name, "config.json")
    named = settings and json.loads(settings.read_bytes()).get("transformers_weights")
    choices = [named] if named else ["model.safetensors", "model.safetensors.index.json"]
    found = next(
        filter(None, (_file(name, each) for each in choices if ".safetensors" in each)), None
    )
    files = [found.name] if found else []
    if found and found.suffix == ".json":
        files = json.loads(found.read_bytes())["weight_map"].values()
    if settings and not (files and all(file.endswith(".safetensors") for file in files)):
        cause = "has no safetensors weights, and semgraft never loads .bin files, which are pickles"
        fix = (
            "Choose a model that has model.safetensors. If you trust this one, open it with "
            "transformers yourself, and give the folder that `save_pretrained` writes."
        )
        raise InputError(cause, fix, path=name)


def _file(name: str | Path, file: str) -> Path | None:
    """A file of a model's folder or repository. A hub that cannot be reached is an error."""
    from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    try:
        return Path(hf_hub_download(str(name), file))
    except RemoteEntryNotFoundError:
        return None
    except OSError:  # Offline, the cache may remember that there is no such file.
        if try_to_load_from_cache(str(name), file) is _CACHED_NO_EXIST:
            return None
        raise
