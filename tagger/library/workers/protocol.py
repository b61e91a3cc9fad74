"""What the main process and a worker say to each other.

A file is opened first, which tells its identity. Only if the catalog lacks that picture is it
analysed. A worker holds a few files at once, so it never waits for an answer or for the disk.
"""

from __future__ import annotations

from dataclasses import dataclass
from queue import SimpleQueue
from typing import TYPE_CHECKING, Protocol

from tagger.base.errors import TaggerError
from tagger.library.reports import Notice
from tagger.vision.version import VISION_VERSION

if TYPE_CHECKING:
    from tagger.actions.model import ActionModel
    from tagger.analysis.results import Analysis
    from tagger.catalog.pictures.store import PictureRows
    from tagger.media.metadata import Metadata, SidecarMetadata
    from tagger.vision.networks import Networks

FILES_PER_WORKER = 4


@dataclass(frozen=True, slots=True)
class ModelSpec:
    """The model that a worker must have: results are recorded under these versions."""

    model: str
    model_version: str
    vision_version: str

    def load_model(self) -> ActionModel:
        """Another machine may have another version, and so may this one after an upgrade."""
        from tagger.actions.model import load_model  # NumPy, which a rescan can do without

        model = load_model(self.model)
        if (model.manifest.version, VISION_VERSION) != (self.model_version, self.vision_version):
            raise TaggerError(
                f"it has version {model.manifest.version}/{VISION_VERSION} of the model, "
                f"not {self.model_version}/{self.vision_version}"
            )
        return model


@dataclass(frozen=True, slots=True)
class Load:
    """Load the networks."""

    networks: Networks
    model_spec: ModelSpec


@dataclass(frozen=True, slots=True)
class Open:
    file_id: int
    path: str
    size: int
    mtime_ns: int
    sidecars: tuple[str, ...]
    """Their names."""
    data: bytes | None = None
    """The content, for a worker that is not to read the path."""
    orientation: int | None = None
    """Goes with `data`, since it may have come from a sidecar."""
    analyse: bool = False
    """Analyse it whatever it is, without waiting to be told."""
    fingerprint: int | None = None
    """What the main process sees of the file. A worker that sees otherwise answers `Changed`."""
    has_changed: bool = False
    """It showed a picture before. An edit or damage may have left its thumbnail as it was."""


@dataclass(frozen=True, slots=True)
class Analyse:
    file_id: int


@dataclass(frozen=True, slots=True)
class Drop:
    """Let go of an open file without analysing it."""

    file_id: int


@dataclass(frozen=True, slots=True)
class Fetched:
    """The disk has answered, so a hang from here on is a decoder's."""

    file_id: int


@dataclass(frozen=True, slots=True)
class Opened:
    file_id: int
    identity: bytes
    metadata: Metadata
    sidecar: SidecarMetadata | None
    turned_identities: dict[int, bytes]
    """Its identity in each orientation."""
    setup: int = 0
    """See `EncodedImage.setup`."""


@dataclass(frozen=True, slots=True)
class Progressed:
    file_id: int
    fraction: float


@dataclass(frozen=True, slots=True)
class Analysed:
    file_id: int
    analysis: Analysis | PictureRows
    """A cluster's workers pack it, to spare the main process."""


@dataclass(frozen=True, slots=True)
class Failed:
    file_id: int
    reason: str
    lasting: bool = True
    """The fault is in the content, so trying again is pointless until that changes."""


@dataclass(frozen=True, slots=True)
class Changed:
    """The file is no longer as it was listed: it is being written, or it is gone."""

    file_id: int


@dataclass(frozen=True, slots=True)
class Skipped:
    """A sound file that is no part of the library."""

    file_id: int
    reason: str


@dataclass(frozen=True, slots=True)
class Declined:
    """A cluster's worker does not see this video, and a video is too large to send."""

    file_id: int


@dataclass(frozen=True, slots=True)
class Joined:
    """A cluster's worker has its networks, and is ready for files."""


@dataclass(frozen=True, slots=True)
class Started:
    """Sent once the worker runs, and again once it has its networks."""


@dataclass(frozen=True, slots=True)
class Exited:
    how: str
    """A signal, an exit code, or the `program_fault` of an exception that nothing caught."""
    was_killed: bool = False
    """From outside, which may have nothing to do with what it was reading."""


Order = Load | Open | Analyse | Drop
Answer = Opened | Progressed | Analysed | Failed | Changed | Skipped | Declined


@dataclass(frozen=True, slots=True)
class FolderChanged:
    """From a walk: a folder's rows have changed."""

    due: int
    """How many files have joined the backlog."""
    touched: tuple[int, ...]
    """Files that have moved, or whose sidecars have changed."""


Message = Answer | Fetched | Joined | Started | Exited


class Worker(Protocol):
    def has_room(self, files: int, size: int) -> bool:
        """Whether it can take another file, while it holds `files` of `size` bytes in all."""

    def send(self, order: Order) -> None: ...

    def kill(self) -> None: ...


# An exception ends the run. `None` only wakes it.
InboxItem = tuple[Worker, Message] | FolderChanged | Notice | Exception | None
Inbox = SimpleQueue[InboxItem]
