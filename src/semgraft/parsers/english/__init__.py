"""What a real-text parser does around its network: the inputs, the tables and the decoding.

Nothing here needs torch. The network is reached through `Stages`, which `neural` runs in torch
and `onnx` in ONNX Runtime.
"""
