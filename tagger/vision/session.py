"""Runs a graph on ONNX Runtime."""

import os

import onnxruntime

from tagger.base.errors import TaggerError

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "directml": "DmlExecutionProvider",
}
PROVIDER_OPTIONS = {
    "coreml": {"ModelFormat": "MLProgram"},  # The older format has no layer norm.
    "cuda": {"arena_extend_strategy": "kSameAsRequested"},  # Several workers share its memory.
}


def open_session(
    graph: os.PathLike[str] | bytes, device: str = "cpu", brief: bool = False
) -> onnxruntime.InferenceSession:
    """brief: it will run only a few times, so a quick start counts for more than a quick run."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # One photo a core beats all cores on one photo.
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It would keep a plan for each shape. DirectML forbids it.
    if brief:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
    if device == "cuda":
        onnxruntime.preload_dlls()  # NVIDIA's libraries from pip are not on the system's path.
    try:
        session = onnxruntime.InferenceSession(
            graph,
            options,
            providers=[(PROVIDERS[device], PROVIDER_OPTIONS.get(device, {}))],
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
    session.disable_fallback()  # Else a device that fails later hands over to the CPU.
    return session
