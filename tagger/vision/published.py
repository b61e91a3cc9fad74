"""The pretrained networks that we build on, and where their weights come from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tagger.base.errors import TaggerError

WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True, slots=True)
class Published:
    repository: str
    revision: str
    sha256: str

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{WEIGHTS_FILE}"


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
DETR = Published(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)


def read_weights(
    network: Published, folder: Path | None = None, prefix: str = ""
) -> dict[str, NDArray[Any]]:
    """The tensors under the prefix, from the user's folder or else from the hub."""
    import hashlib

    from safetensors import safe_open

    path = folder / network.name / WEIGHTS_FILE if folder else _download(network)
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise TaggerError(f"{path}: {error.strerror}. Save {network.url} there.") from error
    if digest != network.sha256:
        if folder:
            raise TaggerError(f"{path}: damaged, or other weights. Replace it with {network.url}")
        # The hub's path is a link, which it would only point at the same file again.
        raise TaggerError(f"{path.resolve()}: damaged. Delete it, and it is downloaded again.")
    with safe_open(path, "np") as tensors:
        names = [name for name in list(tensors.keys()) if name.startswith(prefix)]
        return {name.removeprefix(prefix): tensors.get_tensor(name) for name in names}


def _download(network: Published) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(network.repository, WEIGHTS_FILE, revision=network.revision))
    except Exception as error:  # The hub passes on the errors of whichever HTTP client it uses.
        cause = str(error.__cause__ or error).partition("\n")[0]
        wanted = "".join(
            f"\n  {each.url}\n    as FOLDER/{each.name}/{WEIGHTS_FILE}" for each in (DINOV2, SIGLIP)
        )
        raise TaggerError(
            f"Cannot download {network.repository}: {cause}\n"
            "With no network, fetch these elsewhere, then give --weights FOLDER "
            f"or set TAGGER_WEIGHTS=FOLDER:{wanted}"
        ) from error
