"""Turns the published weights into graphs that run fast, once."""

import os
from collections.abc import Callable
from pathlib import Path

from tagger.base.errors import TaggerError, UsageError
from tagger.base.paths import cache_folder, expanded
from tagger.vision.networks import Networks, TextNetwork
from tagger.vision.version import EMBEDDING_VERSION, VISION_VERSION

_BUILDS = {"cuda": ("onnxruntime-gpu", "[cuda,cudnn]"), "directml": ("onnxruntime-directml", "")}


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

            build_networks(networks, _source(weights), report)
            # Now, while the published weights are at hand, so that a search works offline.
            prepare_text_network(weights)
    except OSError as error:
        raise TaggerError(f"Cannot prepare the networks: {error}") from error
    return networks


def prepare_text_network(
    weights: Path | None = None, report: Callable[[str], None] = lambda message: None
) -> TextNetwork:
    try:
        network = text_network()
        if not network.is_ready:
            from tagger.vision.graphs.build import build_text_network

            build_text_network(network, _source(weights), report)
    except OSError as error:
        raise TaggerError(f"Cannot prepare the search by words: {error}") from error
    return network


def text_network() -> TextNetwork:
    return TextNetwork(cache_folder() / f"text-siglip{EMBEDDING_VERSION}-int8")


def _source(weights: Path | None) -> Path | None:
    named = weights or os.environ.get("TAGGER_WEIGHTS")
    return expanded(named) if named else None


def _check_device(device: str) -> None:
    import onnxruntime

    from tagger.vision.session import PROVIDERS

    if device not in PROVIDERS:
        raise UsageError(f"There is no device {device!r}. Give one of {', '.join(PROVIDERS)}.")
    if PROVIDERS[device] not in onnxruntime.get_available_providers():
        lack = f"The installed ONNX Runtime has no {PROVIDERS[device]}."
        if device not in _BUILDS:
            raise TaggerError(f"{lack} It comes with onnxruntime on macOS.")
        package, extras = _BUILDS[device]
        raise TaggerError(
            f"{lack} It comes with {package}, which any install of onnxruntime overwrites, "
            "as an upgrade of tagger may. In tagger's environment, run:\n"
            f"  pip uninstall -y onnxruntime {package}\n"
            f'  pip install "{package}{extras}"'
        )
