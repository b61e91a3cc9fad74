"""The pretrained networks that we build on, and where their weights come from."""

import errno
import hashlib
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from numpy.typing import NDArray
from safetensors import safe_open

from tagger.base.atomic import clear_abandoned, replacing
from tagger.base.errors import TaggerError

WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True, slots=True)
class Published:
    """One file of a network's repository on the hub."""

    repository: str
    revision: str
    sha256: str
    file: str = WEIGHTS_FILE

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"


DINOV2 = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
SIGLIP = Published(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
)
NEEDED = (DINOV2, SIGLIP)
"""What a machine with no network must be given."""


def read_weights(
    network: Published, folder: Path | None = None, prefix: str = ""
) -> dict[str, NDArray[Any]]:
    """The tensors under the prefix, from the user's folder or else from the hub."""
    with safe_open(fetch(network, folder), "np") as tensors:
        names = [name for name in list(tensors.keys()) if name.startswith(prefix)]
        return {name.removeprefix(prefix): tensors.get_tensor(name) for name in names}


def fetch(wanted: Published, folder: Path | None = None) -> Path:
    """The file with its digest checked: in the user's folder, or else in the hub's cache."""
    path = folder / wanted.name / wanted.file if folder else _cached(wanted)
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise TaggerError(f"{path}: {error.strerror}. Save {wanted.url} there.") from error
    if digest != wanted.sha256:
        if folder:
            raise TaggerError(f"{path}: damaged, or another version. Replace it with {wanted.url}")
        # Where the hub's client stored it, the path is a link to the file that takes the space.
        raise TaggerError(f"{path.resolve()}: damaged. Delete it, and it is downloaded again.")
    return path


def _cached(wanted: Published) -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, "--".join(("models", *wanted.repository.split("/"))))
    # The hub's client leaves these when it is killed. A recent one may be another program's.
    for stranded in repository.glob(f"blobs/{wanted.sha256}*.incomplete"):
        with suppress(OSError):
            if time.time() - stranded.stat().st_mtime > 3600:
                stranded.unlink()
    path = repository / "snapshots" / wanted.revision / wanted.file
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        clear_abandoned(path.parent)  # before more space is taken
        # The system frees a temporary file however the process ends, even by `kill -9`.
        with tempfile.TemporaryFile(dir=path.parent) as download:
            _download(wanted, download)
            download.seek(0)
            with replacing(path, durable=True) as scratch, scratch.open("wb") as whole:
                shutil.copyfileobj(download, whole)
    return path


def _download(wanted: Published, file: IO[bytes]) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    url = hf_hub_url(wanted.repository, wanted.file, revision=wanted.revision)
    try:
        http_get(
            url,
            cast(BinaryIO, file),
            headers=build_hf_headers(),
            expected_size=get_hf_file_metadata(url).size,
            displayed_filename=wanted.name,
        )
    except Exception as error:  # The hub passes on the errors of whichever HTTP client it uses.
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise TaggerError(
                f"The disk has no room for {wanted.repository}. "
                "Free some, or set HF_HOME to a folder on another disk."
            ) from error
        cause = str(error.__cause__ or error).partition("\n")[0]
        files = "".join(f"\n  {it.url}\n    as FOLDER/{it.name}/{it.file}" for it in NEEDED)
        raise TaggerError(
            f"Cannot download {wanted.repository}: {cause}\n"
            "With no network, fetch these elsewhere, then give --weights FOLDER "
            f"or set TAGGER_WEIGHTS=FOLDER:{files}"
        ) from error
