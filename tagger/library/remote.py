"""What runs on a Dask worker."""

import os
import threading
from dataclasses import dataclass

from tagger.actions.manifest import read_manifest
from tagger.analysis.analyser import Analyser
from tagger.analysis.results import Analysis
from tagger.errors import TaggerError
from tagger.media.limits import UnreadableError
from tagger.media.opening import open_media
from tagger.vision.version import VISION_VERSION

_thread = threading.local()


@dataclass(frozen=True, slots=True)
class Terms:
    """What a worker must share with the coordinator for their results to be equal."""

    model: str
    model_version: str
    vision_version: str
    device: str
    deadline: float


def check(terms: Terms) -> None:
    own = read_manifest(terms.model).version, VISION_VERSION
    if own != (terms.model_version, terms.vision_version):
        raise TaggerError(
            f"it has version {'/'.join(own)} of the model, "
            f"not {terms.model_version}/{terms.vision_version}"
        )


def enrol(terms: Terms) -> None:
    """Refuses, or gets the networks ready."""
    from tagger.vision.prepare import prepare_networks

    check(terms)
    prepare_networks(device=terms.device)


def analyse(terms: Terms, data: bytes) -> Analysis | UnreadableError:
    """A bad file is a result: Dask would log an exception, with the bytes that caused it."""
    analyser = _analyser(terms)
    # A thread cannot be stopped. Dask's nanny starts the process again.
    hang = threading.Timer(terms.deadline, os._exit, (1,))
    hang.start()
    try:
        return analyser.analyse(open_media(data))
    except UnreadableError as error:
        return error
    finally:
        hang.cancel()


def _analyser(terms: Terms) -> Analyser:
    if getattr(_thread, "terms", None) != terms:
        from tagger.actions.model import load_model
        from tagger.vision.prepare import prepare_networks

        check(terms)
        _thread.analyser = Analyser(prepare_networks(device=terms.device), load_model(terms.model))
        _thread.terms = terms
    analyser: Analyser = _thread.analyser
    return analyser
