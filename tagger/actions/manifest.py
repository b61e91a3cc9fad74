"""What a model folder says of itself. Reading it loads no weights."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import xxhash

from tagger.actions.vocabulary import ACTIONS_FILE, FITTED_FILE, vocabulary
from tagger.base.atomic import replacing
from tagger.base.errors import TaggerError
from tagger.base.paths import MODELS, expanded
from tagger.vision.version import VISION_VERSION

FORMAT = 2
MANIFEST_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
SHIPPED_MODELS = ("default", "paper")
WORD_THRESHOLD = 0.75
"""Of every action that is scored from its phrase. The fit places those scores around it."""


@dataclass(frozen=True, slots=True)
class Manifest:
    kind: str
    """`appearance` for a DBN on layout and appearance, `paper` for one on layout alone, and
    `corrected` for corrections to the shipped model."""
    version: str
    """A hash of the weights and thresholds."""
    vision: str
    """The version of the vision networks whose features it was trained on."""
    thresholds: Mapping[str, float]
    """For each action, in the order of the model's outputs."""
    words: bool = False
    """The built-in actions that it was not trained on are scored from their phrases."""
    format: int = FORMAT

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(self.thresholds)

    @property
    def caveat(self) -> str | None:
        """Features keep their meaning from one vision to the next, but not their exact values."""
        if self.kind != "appearance" or self.vision == VISION_VERSION:
            return None
        return (
            f"This model was trained on version {self.vision} of the vision networks, and this is "
            f"version {VISION_VERSION}. Its scores may be less exact until you train it again."
        )

    def check_outputs(self, count: int) -> None:
        """With an action taken out by hand, those after it would get their neighbours' scores."""
        if count != len(self.actions):
            raise ValueError(
                f"they are for {count} actions, but {MANIFEST_FILE} names {len(self.actions)}"
            )


def model_folder(name_or_folder: str | Path) -> Path:
    if name_or_folder in SHIPPED_MODELS:
        return MODELS / name_or_folder
    return expanded(name_or_folder)


def read_manifest(name_or_folder: str | Path = "default") -> Manifest:
    """Of the model as it is loaded, with any actions that are scored from their phrases."""
    manifest = read_trained_manifest(name_or_folder)
    if manifest.kind == "corrected":
        shipped = read_manifest("default")
        own = {it: least for it, least in manifest.thresholds.items() if it not in shipped.actions}
        version = f"{shipped.version}+{manifest.version}"
        return replace(manifest, version=version, thresholds={**shipped.thresholds, **own})
    unlearnt = [name for name in vocabulary() if name not in manifest.thresholds]
    if not (unlearnt and (manifest.words or name_or_folder == "default")):
        return manifest
    # Split, since a checkout on Windows may have other line ends.
    sources = [manifest.version.encode(), fitted_digest(), *ACTIONS_FILE.read_bytes().split()]
    thresholds = {**manifest.thresholds, **dict.fromkeys(unlearnt, WORD_THRESHOLD)}
    version = xxhash.xxh3_64_hexdigest(b" ".join(sources))
    return replace(manifest, version=version, thresholds=thresholds, words=True)


@cache
def fitted_digest() -> bytes:
    return xxhash.xxh3_64_digest(FITTED_FILE.read_bytes())


def read_trained_manifest(name_or_folder: str | Path) -> Manifest:
    path = model_folder(name_or_folder) / MANIFEST_FILE
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise TaggerError(f"{path}: this model was made by a newer version of tagger")
        thresholds = {name: float(value) for name, value in fields["thresholds"].items()}
        made_by = fields["kind"], fields["version"], fields["vision"]
        return Manifest(*made_by, thresholds, bool(fields.get("words")), fields["format"])
    except (FileNotFoundError, NotADirectoryError):
        raise TaggerError(
            f"{name_or_folder}: no such model. "
            f"Give {', '.join(SHIPPED_MODELS)} or a folder made by `tagger train`."
        ) from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise TaggerError(f"{path}: cannot read the model: {error!r}") from error


def write_model(folder: Path, manifest: Manifest, weights: bytes) -> None:
    """Both files are written before either replaces its earlier one, in case the disk fills."""
    fields = json.dumps(asdict(manifest) | {"format": FORMAT}, indent=2) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    with (
        replacing(folder / MANIFEST_FILE, durable=True) as new_manifest,
        replacing(folder / WEIGHTS_FILE, durable=True) as new_weights,
    ):
        new_manifest.write_bytes(fields.encode())
        new_weights.write_bytes(weights)
