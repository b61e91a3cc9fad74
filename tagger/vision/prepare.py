"""Turns the published weights into graphs that run fast, once."""

import os
from collections.abc import Callable
from pathlib import Path

from tagger.base.errors import TaggerError, UsageError
from tagger.base.paths import cache_folder, expanded
from tagger.vision.networks import Networks
from tagger.vision.version import VISION_VERSION


def prepare_networks(
    weights: Path | None = None,
    *,
    device: str = "cpu",
    report: Callable[[str], None] = lambda message: None,
) -> Networks:
    """weights: a folder that holds the published weights, in place of a download."""
    if device != "cpu":
        _check_device(device)
    precision = "int8" if device == "cpu" else "float"
    try:
        networks = Networks(cache_folder() / f"networks-{VISION_VERSION}-{precision}", device)
        if not networks.are_ready:
            from tagger.vision.graphs.build import build_networks

            named = weights or os.environ.get("TAGGER_WEIGHTS")
            source = expanded(named) if named else None
            build_networks(networks, source, report)
    except OSError as error:
        raise TaggerError(f"Cannot prepare the networks: {error}") from error
    return networks


def _check_device(device: str) -> None:
    import onnxruntime

    from tagger.vision.session import PROVIDERS

    if device not in PROVIDERS:
        raise UsageError(f"There is no device {device!r}. Give one of {', '.join(PROVIDERS)}.")
    if PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise TaggerError(
            f"The installed ONNX Runtime has no {PROVIDERS[device]}. It comes with onnxruntime-gpu "
            "for cuda, onnxruntime-directml for directml, and onnxruntime on macOS for coreml."
        )
