"""Pickled weights are refused before transformers is asked for them."""

import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import transformers
from huggingface_hub import constants

from semgraft import InputError
from semgraft.nn import hub

PICKLED = {
    "whole": {"pytorch_model.bin": {}},
    "sharded": {"model.safetensors.index.json": {"weight_map": {"w": "pytorch_model-1.bin"}}},
    "named": {
        "config.json": {"model_type": "gpt2", "transformers_weights": "adapter_model.bin"},
        "model.safetensors": {},
    },
}


@pytest.fixture(autouse=True)
def never_asked(monkeypatch):
    for loader in (transformers.AutoModel, transformers.AutoModelForCausalLM):
        monkeypatch.setattr(loader, "from_pretrained", lambda *_, **__: pytest.fail("was asked"))


def write_model(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in ({"config.json": {"model_type": "gpt2"}} | files).items():
        (folder / name).write_text(json.dumps(content))


@pytest.mark.parametrize("kind", PICKLED)
@pytest.mark.parametrize("load", [hub.causal_model, hub.encoder])
def test_a_folder_of_pickles_is_refused(tmp_path, kind, load):
    write_model(tmp_path, PICKLED[kind])
    with pytest.raises(InputError, match="has no safetensors weights"):
        load(tmp_path)


class Hub(SimpleHTTPRequestHandler):
    """A folder, served with the headers that the hub's client asks for."""

    def end_headers(self):
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        self.send_header("X-Error-Code", "EntryNotFound")
        super().end_headers()


def test_a_repository_of_pickles_is_refused_online_and_offline(tmp_path, monkeypatch):
    write_model(tmp_path / "lab/old/resolve/main", PICKLED["whole"])
    with HTTPServer(("127.0.0.1", 0), partial(Hub, directory=tmp_path)) as server:
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        try:
            for offline in (False, True):
                monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
                with pytest.raises(InputError, match="lab/old: has no safetensors weights"):
                    hub.encoder("lab/old")
        finally:
            server.shutdown()
