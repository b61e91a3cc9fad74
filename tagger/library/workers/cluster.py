"""Worker processes on the machines of a Dask cluster, as the main process holds them.

A worker is sent a file's path. If it does not see the same file there, it is sent the content.
"""

import asyncio
import logging
import pickle
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tagger.actions.manifest import SHIPPED_MODELS, model_folder
from tagger.base.errors import TaggerError, install_command, program_fault
from tagger.library.context import ScanContext
from tagger.library.reports import Notice
from tagger.library.versions import code_version, reader_version
from tagger.library.workers.cluster_host import Host
from tagger.library.workers.protocol import (
    FILES_PER_WORKER,
    Analyse,
    Changed,
    Declined,
    Drop,
    Exited,
    Fetched,
    Joined,
    Message,
    Open,
    Opened,
    Order,
)
from tagger.library.workers.reading import OpenFile, failure, fingerprint, has_changed, open_file
from tagger.media.errors import UnreadableError, reading
from tagger.media.kinds import kind_of

_PATHS_PER_WORKER = 24  # enough that it stays busy while its answers are gathered
_BYTES_PER_WORKER = 128 << 20
_BYTES_SENT_IN_ALL = 512 << 20
_CONNECT_SECONDS = 10
_CHECK_SECONDS = 0.5
_BUSY_POLL_SECONDS = 0.2
_IDLE_POLL_SECONDS = 5.0


class Cluster:
    """Keeps a `RemoteWorker` going for each thread of each Dask worker, on the client's loop."""

    def __init__(self, context: ScanContext) -> None:
        options, spec = context.options, context.model_spec
        self._address, self._patience, self.inbox = options.cluster, options.deadline, context.inbox
        if spec.model not in SHIPPED_MODELS:
            spec = replace(spec, model=str(model_folder(spec.model).absolute()))
        self._host_arguments = spec, options.device, code_version(), reader_version()
        self._client = _connect(str(self._address))
        self._loop = self._client.loop.asyncio_loop
        self._refused: set[str] = set()
        self._reaches_workers = True
        self.threads = 1
        self.unflushed: set[RemoteWorker] = set()
        self._running = asyncio.run_coroutine_threadsafe(self._run(), self._loop)

    def flush(self) -> None:
        """Sends off the orders given since the last call."""
        workers, self.unflushed = self.unflushed, set()
        for worker in workers:
            self._loop.call_soon_threadsafe(worker.has_orders.set)

    def close(self) -> None:
        self._running.cancel()
        with suppress(OSError):
            self._client.close(timeout=1)

    async def _run(self) -> None:
        serving: dict[str, list[asyncio.Task[None]]] = {}
        staffed_at = time.monotonic()
        try:
            while True:
                live = await self._client.nthreads()
                self.threads = sum(live.values()) or 1
                for address in serving.keys() - live.keys():
                    self._refused.discard(address)
                    for task in serving.pop(address):
                        task.cancel()
                for address in live.keys() - serving.keys():
                    threads = range(live[address])
                    serving[address] = [asyncio.create_task(self._serve(address)) for _ in threads]
                if live.keys() - self._refused:
                    staffed_at = time.monotonic()
                elif live:
                    raise TaggerError("every worker was refused")
                elif time.monotonic() - staffed_at > self._patience:
                    raise TaggerError("it has no workers. Start one with `dask worker`")
                await asyncio.sleep(_CHECK_SECONDS)
        except Exception as error:
            cause = error if isinstance(error, TaggerError) else "the scheduler has gone"
            self.inbox.put(TaggerError(f"{self._address}: {cause}"))
        finally:
            for tasks in serving.values():
                for task in tasks:
                    task.cancel()

    async def _serve(self, address: str) -> None:
        await self._try_direct_connection(address)
        while True:
            future = None
            try:
                placed = {"workers": [address], "actor": True, "pure": False}
                future = self._client.submit(Host, *self._host_arguments, **placed)
                with self._client.as_current():  # Dask's actors use the current client
                    host = await future
                while True:
                    await host.start()
                    await RemoteWorker(self).run(host)
            except Exception as error:
                status = future and future.status
                if status == "error" or (status == "finished" and not isinstance(error, OSError)):
                    self._refuse(address, error)
                    return
            await asyncio.sleep(_CHECK_SECONDS)  # it was lost, or its connection broke

    def _refuse(self, address: str, error: Exception) -> None:
        if address not in self._refused:
            self._refused.add(address)
            cause = error if isinstance(error, TaggerError) else program_fault(error)
            self.inbox.put(Notice(f"Refused the worker {address}: {cause}"))

    async def _try_direct_connection(self, address: str) -> None:
        """Where a worker cannot be reached, calls go through the scheduler, which is slower."""
        try:
            await asyncio.wait_for(self._client.rpc(address).identity(), _CONNECT_SECONDS)
        except OSError:
            self._reaches_workers = False
        self._client.direct_to_workers = self._reaches_workers


class RemoteWorker:
    """`has_room`, `send` and `kill` are for the main thread. The rest runs on the client's loop."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._orders: deque[Order] = deque()
        self.has_orders = asyncio.Event()
        self._is_killed = self._sees_files = False
        self._opening: dict[int, Open] = {}
        """Sent by path, and not yet answered."""
        self._opened_here: dict[int, OpenFile] = {}

    def has_room(self, files: int, size: int) -> bool:
        if self._sees_files:
            return files < _PATHS_PER_WORKER and size < _BYTES_PER_WORKER
        return files < FILES_PER_WORKER and size < _BYTES_SENT_IN_ALL / self._cluster.threads

    def send(self, order: Order) -> None:
        self._orders.append(order)
        self._cluster.unflushed.add(self)

    def kill(self) -> None:
        self._is_killed = True
        self._cluster.unflushed.add(self)

    async def run(self, host: Any) -> None:
        """Until the supervisor kills it, or its machine is lost."""
        self._deliver(Joined())
        is_busy = False
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(
                        _BUSY_POLL_SECONDS if is_busy else _IDLE_POLL_SECONDS
                    ):
                        await self.has_orders.wait()
                self.has_orders.clear()
                if self._is_killed:
                    return
                orders = [self._orders.popleft() for _ in range(len(self._orders))]
                batch = await asyncio.to_thread(self._packed, orders)
                answers, is_busy = pickle.loads(await host.exchange(batch))
                if unseen := self._pass_on(answers):
                    await asyncio.to_thread(self._open_here, unseen)
        finally:
            self._deliver(Exited("its machine was lost", was_killed=True))

    def _deliver(self, message: Message) -> None:
        self._cluster.inbox.put((self, message))

    def _packed(self, orders: list[Order]) -> bytes:
        return pickle.dumps(list(self._prepared(orders)), pickle.HIGHEST_PROTOCOL)

    def _prepared(self, orders: list[Order]) -> Iterator[Order]:
        """The orders as the worker gets them. This reads from the library's disks."""
        for order in orders:
            if isinstance(order, Open):
                self._opening[order.file_id] = order
                yield replace(order, fingerprint=fingerprint(order))
            elif not isinstance(order, Analyse | Drop) or order.file_id not in self._opened_here:
                yield order
            elif (file := self._opened_here.pop(order.file_id)) and isinstance(order, Analyse):
                try:
                    with reading(file.order.path):
                        source = file.source
                        data = source if isinstance(source, bytes) else source.read_bytes()
                except UnreadableError as error:
                    self._deliver(failure(file.order, error))
                else:
                    sent = replace(file.order, sidecars=(), data=data, analyse=True)
                    yield replace(sent, orientation=file.media.metadata.orientation)

    def _pass_on(self, answers: list[Message]) -> list[Open]:
        """Keeps back those about files that the worker does not see, and gives their orders."""
        unseen = []
        for answer in answers:
            order = self._opening.get(getattr(answer, "file_id", 0))
            if order and not isinstance(answer, Fetched):
                del self._opening[order.file_id]
                self._sees_files = not isinstance(answer, Changed)
            if order and isinstance(answer, Changed):
                unseen.append(order)
            elif order or not isinstance(answer, Opened):  # a sent file was reported as opened here
                self._deliver(answer)
        return unseen

    def _open_here(self, orders: list[Open]) -> None:
        for order in orders:
            if kind_of(order.path) == "video":
                self._deliver((Changed if has_changed(order) else Declined)(order.file_id))
            elif isinstance(result := open_file(order), OpenFile):
                self._opened_here[order.file_id] = result
                self._deliver(result.opened)
            else:
                self._deliver(result)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise TaggerError(f"--cluster needs Dask. Run: {install_command('distributed')}") from None
    for name in ("distributed", "distributed.client"):  # their tracebacks are not for users
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = error.__cause__ or error
        raise TaggerError(f"{address}: cannot reach a Dask scheduler there: {cause}") from error
