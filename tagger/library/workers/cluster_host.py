"""What runs on a Dask worker: an actor that holds one worker process, the same as a local one."""

import asyncio
import pickle
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tagger.analysis.results import Analysis
from tagger.base.errors import TaggerError
from tagger.catalog.pictures.store import picture_rows
from tagger.library.versions import code_version, reader_version
from tagger.library.workers.process import WorkerProcess
from tagger.library.workers.protocol import (
    Analyse,
    Analysed,
    Exited,
    Failed,
    Fetched,
    Load,
    Message,
    ModelSpec,
    Open,
    Opened,
    Progressed,
)
from tagger.vision.prepare import prepare_networks

_GATHER_SECONDS = 1.0


class Host:
    """Orders and answers travel in batches: a call through Dask costs more than storing a photo."""

    def __init__(self, model_spec: ModelSpec, device: str, code: str, readers: str) -> None:
        """Raises if this machine would not give the results that the scan's own would."""
        self._manifest = model_spec.load_model().manifest
        if code != code_version():
            raise TaggerError("it has another version of tagger")
        self._load = Load(prepare_networks(device=device), model_spec)
        self._has_same_decoders = readers == reader_version()
        self._kill: Callable[[], object] = lambda: None

    async def start(self) -> None:
        """Replaces any earlier process, and returns once the new one has its networks."""
        self._kill()
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[Message | Exception] = asyncio.Queue()
        self._inbox = inbox
        self._opening: set[int] = set()
        self._analysing: set[int] = set()
        self._process = WorkerProcess(
            lambda it: loop.call_soon_threadsafe(
                inbox.put_nowait, it if isinstance(it, Exception) else it[1]
            )
        )
        # Dask drops an actor when its client goes, however that ends.
        self._kill = weakref.finalize(self, self._process.kill)
        self._process.send(self._load)
        for _ in ("running", "loaded"):
            if isinstance(message := await self._next(), Exited):
                raise TaggerError(f"its process cannot start: {message.how}")

    async def exchange(self, orders: bytes) -> bytes:
        """Gives the answers so far, and whether more will come without further orders.

        It gathers them for a while, but not for so long that the process runs out of work.
        """
        for order in pickle.loads(orders):
            self._process.send(order)
            if isinstance(order, Open):
                self._opening.add(order.file_id)
            if isinstance(order, Analyse) or (isinstance(order, Open) and order.analyse):
                self._analysing.add(order.file_id)
        answers: list[Message] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_GATHER_SECONDS):
                while self._opening or len(self._analysing) > bool(answers) or self._inbox.qsize():
                    answers.append(self._noted(await self._next()))
        return pickle.dumps((answers, bool(self._opening or self._analysing)))

    async def _next(self) -> Message:
        if isinstance(message := await self._inbox.get(), Exception):
            raise message
        return message

    def _noted(self, message: Message) -> Message:
        if isinstance(message, Exited):
            self._opening.clear()
            self._analysing.clear()
        elif (file_id := getattr(message, "file_id", None)) and not isinstance(message, Fetched):
            self._opening.discard(file_id)
            if not isinstance(message, Opened | Progressed):
                self._analysing.discard(file_id)
        if isinstance(message, Analysed) and isinstance(message.analysis, Analysis):
            return replace(message, analysis=picture_rows(message.analysis, self._manifest))
        if isinstance(message, Failed) and not self._has_same_decoders:
            return replace(message, lasting=False)  # the scan's own decoders may read it
        return message
