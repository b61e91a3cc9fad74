"""A Dask cluster in the place of a worker. Photos are read here and sent, so it needs no share."""

import logging
import os
import threading
import time
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.actions.manifest import SHIPPED_MODELS, model_folder
from tagger.analysis.analyser import Analyser
from tagger.base.errors import TaggerError
from tagger.library.context import ScanContext
from tagger.library.reports import Notice
from tagger.library.workers.protocol import (
    Analyse,
    Analysed,
    Answer,
    Drop,
    Failed,
    ModelSpec,
    Open,
    Order,
    Started,
)
from tagger.library.workers.reading import OpenFile, failure, open_file
from tagger.media.errors import UnreadableError
from tagger.media.opening import open_media
from tagger.vision.prepare import prepare_networks

_PHOTOS_A_THREAD = 4
_BYTES_IN_FLIGHT = 512 << 20
_READERS = 8
_ATTEMPTS = 4
_CONNECT_SECONDS = 10
_CHECK_SECONDS = 0.5
_thread = threading.local()


@dataclass(slots=True)
class _Task:
    order: Open
    data: bytes
    attempts: int = 0
    future: Any = None
    workers: frozenset[str] = frozenset()


class Cluster:
    """Photos go only to workers that have shown that they have the same model."""

    def __init__(self, context: ScanContext) -> None:
        options, model_spec, inbox = context.options, context.model_spec, context.inbox
        self._address, self._inbox, self._patience = options.cluster, inbox, options.deadline
        if model_spec.model not in SHIPPED_MODELS:
            model_spec = replace(model_spec, model=str(model_folder(model_spec.model).absolute()))
        self._model_spec = model_spec, options.device
        self._client = _connect(str(self._address))
        self._threads: dict[str, int] = {}
        """Of each enrolled worker."""
        self._open_files: dict[int, OpenFile] = {}
        self._tasks: dict[int, _Task] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._readers = ThreadPoolExecutor(_READERS)
        inbox.put((self, Started()))
        threading.Thread(target=self._supervise, daemon=True).start()

    def has_room(self, files: int, size: int) -> bool:
        return files < _PHOTOS_A_THREAD * sum(self._threads.values()) and size < _BYTES_IN_FLIGHT

    def send(self, order: Order) -> None:
        if isinstance(order, Open):
            self._readers.submit(self._open, order)
        elif isinstance(order, Analyse):
            self._readers.submit(self._upload, self._open_files.pop(order.file_id))
        elif isinstance(order, Drop):
            del self._open_files[order.file_id]

    def kill(self) -> None:
        self._closed.set()
        self._readers.shutdown(wait=False, cancel_futures=True)
        with suppress(OSError):
            self._client.close(timeout=1)

    def _answer(self, answer: Answer) -> None:
        self._inbox.put((self, answer))

    def _open(self, order: Open) -> None:
        result = open_file(order)
        if isinstance(result, OpenFile):
            self._open_files[order.file_id] = result
        self._answer(result.opened if isinstance(result, OpenFile) else result)

    def _upload(self, file: OpenFile) -> None:
        try:
            data = file.source if isinstance(file.source, bytes) else file.source.read_bytes()
        except Exception as error:
            self._answer(failure(file.order, error))
            return
        with self._lock, suppress(Exception):  # the next roll call sends it again, or ends the scan
            self._submit(self._tasks.setdefault(file.order.file_id, _Task(file.order, data)))

    def _submit(self, task: _Task) -> None:
        task.future, task.workers = None, frozenset(self._threads)
        if task.attempts == _ATTEMPTS:
            del self._tasks[task.order.file_id]
            reason = "the cluster's workers kept dying while they had it"
            self._answer(Failed(task.order.file_id, reason, lasting=False))
        elif task.workers:
            task.attempts += 1
            key = f"tagger-{uuid.uuid4().hex}"
            data = np.frombuffer(task.data, np.uint8)  # Dask copies bytes at each step, arrays not
            task.future = self._client.submit(
                _analyse,
                *self._model_spec,
                self._patience,
                task.order.file_id,
                data,
                key=key,
                workers=list(task.workers),
            )
            task.future.add_done_callback(lambda future: self._collect(task, future))

    def _collect(self, task: _Task, future: Any) -> None:
        with self._lock:
            if task.future is not future or self._closed.is_set():
                return
        try:
            result = future.result(timeout=_CONNECT_SECONDS)
        except Exception as error:
            result = error
        with self._lock:
            if task.future is not future:
                return
            task.future = None
            has_raised = future.status == "error" and type(result).__name__ != "KilledWorker"
            if isinstance(result, Exception) and not has_raised:
                return  # lost on the way, so the next roll call sends it again
            del self._tasks[task.order.file_id]
        self._answer(failure(task.order, result) if isinstance(result, Exception) else result)

    def _supervise(self) -> None:
        enrolments: dict[str, Any] = {}
        refused: set[str] = set()
        staffed = time.monotonic()
        try:
            while not self._closed.is_set():
                live = self._client.nthreads()
                self._check_workers(live, enrolments, refused)
                if live.keys() - refused:
                    staffed = time.monotonic()
                elif live:
                    raise TaggerError("every worker was refused")
                elif time.monotonic() - staffed > self._patience:
                    raise TaggerError("it has no workers. Start one with `dask worker`")
                self._closed.wait(_CHECK_SECONDS)
        except Exception as error:
            cause = error if isinstance(error, TaggerError) else "the scheduler has gone"
            if not self._closed.is_set():
                self._inbox.put(TaggerError(f"{self._address}: {cause}"))

    def _check_workers(
        self, live: dict[str, int], enrolments: dict[str, Any], refused: set[str]
    ) -> None:
        for worker in enrolments.keys() - live.keys():
            del enrolments[worker]
        for worker in live.keys() - enrolments.keys():
            refused.discard(worker)
            enrolments[worker] = self._client.submit(
                _enrol, *self._model_spec, workers=[worker], pure=False, priority=1
            )
        for worker, enrolment in enrolments.items():
            if enrolment.status == "error" and worker not in refused:
                refused.add(worker)
                self._inbox.put(Notice(f"Refused the worker {worker}: {enrolment.exception()}"))
        threads = {it: live[it] for it in enrolments if enrolments[it].status == "finished"}
        with self._lock:
            if threads != self._threads:
                self._threads = threads
                self._inbox.put(None)
            for task in list(self._tasks.values()):
                if not task.future or task.workers.isdisjoint(live):
                    self._submit(task)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise TaggerError("--cluster needs Dask: install tagger with its `cluster` extra") from None
    for name in ("distributed", "distributed.client"):  # their tracebacks are not for users
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = error.__cause__ or error
        raise TaggerError(f"{address}: cannot reach a Dask scheduler there: {cause}") from error


def _enrol(model_spec: ModelSpec, device: str) -> None:
    """Refuses, or gets the networks ready."""
    model_spec.load_model()
    prepare_networks(device=device)


def _analyse(
    model_spec: ModelSpec, device: str, deadline: float, file_id: int, data: NDArray[np.uint8]
) -> Analysed | Failed:
    """A bad file is a result: Dask would log an exception, with the bytes that caused it."""
    if getattr(_thread, "loaded", None) != (model_spec, device):
        _thread.analyser = Analyser(prepare_networks(device=device), model_spec.load_model())
        _thread.loaded = model_spec, device
    analyser: Analyser = _thread.analyser
    # A thread cannot be stopped. Dask's nanny starts the process again.
    hang = threading.Timer(deadline, os._exit, (1,))
    hang.start()
    try:
        return Analysed(file_id, analyser.analyse(open_media(data.tobytes())))
    except UnreadableError as error:
        return Failed(file_id, error.reason, error.lasting)
    finally:
        hang.cancel()
