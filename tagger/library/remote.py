"""What runs on a Dask worker."""

import os
import threading

import numpy as np
from numpy.typing import NDArray

from tagger.analysis.analyser import Analyser
from tagger.library.messages import Analysed, Failed
from tagger.library.opening import explained
from tagger.library.terms import Terms
from tagger.media.errors import UnreadableError
from tagger.media.opening import open_media
from tagger.vision.prepare import prepare_networks

_thread = threading.local()


def enrol(terms: Terms, device: str) -> None:
    """Refuses, or gets the networks ready."""
    terms.load_model()
    prepare_networks(device=device)


def analyse(
    terms: Terms, device: str, deadline: float, file_id: int, data: NDArray[np.uint8]
) -> Analysed | Failed:
    """A bad file is a result: Dask would log an exception, with the bytes that caused it."""
    if getattr(_thread, "loaded", None) != (terms, device):
        _thread.analyser = Analyser(prepare_networks(device=device), terms.load_model())
        _thread.loaded = terms, device
    analyser: Analyser = _thread.analyser
    # A thread cannot be stopped. Dask's nanny starts the process again.
    hang = threading.Timer(deadline, os._exit, (1,))
    hang.start()
    try:
        return Analysed(file_id, analyser.analyse(open_media(data.tobytes())))
    except UnreadableError as error:
        return explained(file_id, error)
    finally:
        hang.cancel()
