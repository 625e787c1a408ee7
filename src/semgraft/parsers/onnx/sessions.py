"""A network's stages on ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

import onnxruntime

from semgraft.parsers.english.stages import Array


class Sessions:
    def __init__(self, models: Mapping[str, bytes]) -> None:
        """From each stage's serialised model. Given bytes, a model can name no other file."""
        options = onnxruntime.SessionOptions()
        # Unlike torch, it does not read this variable. 0 means every core.
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdigit() else 0
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        # Its plans for memory are made for one shape, and batches hardly ever repeat one.
        options.enable_mem_pattern = False
        self._sessions = {
            name: onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            for name, model in models.items()
        }
        self._inputs = {
            name: [each.name for each in session.get_inputs()]
            for name, session in self._sessions.items()
        }

    def __call__(self, name: str, *inputs: Array) -> Sequence[Array]:
        feed = dict(zip(self._inputs[name], inputs, strict=True))
        outputs: Sequence[Array] = self._sessions[name].run(None, feed)
        return outputs
