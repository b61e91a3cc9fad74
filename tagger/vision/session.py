"""Runs a graph on ONNX Runtime."""

import os
from functools import cache

import numpy as np
import onnxruntime

from tagger.base.errors import TaggerError
from tagger.base.paths import MODELS

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "directml": "DmlExecutionProvider",
}
OVERFLOW_PROBE = MODELS / "vision" / "overflow.onnx"
"""One MatMulInteger of its input by a (64, 16) matrix of 127s."""


def open_session(
    graph: os.PathLike[str] | bytes, device: str = "cpu", brief: bool = False
) -> onnxruntime.InferenceSession:
    """brief: it will run only a few times, so a quick start counts for more than a quick run."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # One photo a core beats all cores on one photo.
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It would keep a plan for every shape of input.
    if _products_saturate():  # The exact u8 x u8 kernels are slower, so only where needed.
        options.add_session_config_entry("session.x64quantprecision", "1")
    elif brief:  # The change to exact kernels is an optimisation too.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if brief:
        options.add_session_config_entry("session.disable_prepacking", "1")
    try:
        session = onnxruntime.InferenceSession(
            graph,
            options,
            providers=[PROVIDERS[device]],
            disabled_optimizers=["SkipLayerNormFusion"],  # On a CPU it is slower than its parts.
        )
    except Exception as error:  # ONNX Runtime's errors share no other base.
        if isinstance(graph, bytes):
            raise
        raise TaggerError(
            f"{graph} cannot be loaded. If it is damaged, delete it, and the next run prepares it "
            f"again. The cause: {str(error).strip()}"
        ) from error
    if PROVIDERS[device] not in session.get_providers():
        raise TaggerError(f"ONNX Runtime could not start its {device} provider on this machine.")
    return session


@cache
def _products_saturate() -> bool:
    """x86 without VNNI sums u8 x s8 products in 16 bits, where they overflow. Try it and see."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    probe = onnxruntime.InferenceSession(OVERFLOW_PROBE, options, providers=[PROVIDERS["cpu"]])
    total = probe.run(None, {"a": np.full((8, 64), 255, np.uint8)})[0]
    return bool((total != 64 * 255 * 127).any())
