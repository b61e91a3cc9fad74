"""What a model folder says of itself. Reading it loads no weights."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from tagger.errors import TaggerError
from tagger.shipped import MODELS

FORMAT = 1
MANIFEST_FILE = "model.json"
SHIPPED_MODELS = ("default", "paper")


@dataclass(frozen=True, slots=True)
class Manifest:
    kind: str
    """`appearance` for a DBN on layout and appearance, `paper` for one on layout alone."""
    version: str
    """A hash of the weights and thresholds."""
    vision: str
    """The version of the vision networks whose features it was trained on."""
    thresholds: Mapping[str, float]
    """For each action, in the order of the model's outputs."""

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(self.thresholds)


def model_folder(name_or_folder: str | Path) -> Path:
    if name_or_folder in SHIPPED_MODELS:
        return MODELS / name_or_folder
    return Path(name_or_folder).expanduser()


def read_manifest(name_or_folder: str | Path = "default") -> Manifest:
    path = model_folder(name_or_folder) / MANIFEST_FILE
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise TaggerError(f"{path}: this model was made by a newer version of tagger")
        thresholds = {name: float(value) for name, value in fields["thresholds"].items()}
        return Manifest(fields["kind"], fields["version"], fields["vision"], thresholds)
    except (FileNotFoundError, NotADirectoryError):
        raise TaggerError(
            f"{name_or_folder}: no such model. "
            f"Give {', '.join(SHIPPED_MODELS)} or a folder made by `tagger train`."
        ) from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise TaggerError(f"{path}: cannot read the model: {error!r}") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = {"format": FORMAT, **asdict(manifest)}
    (folder / MANIFEST_FILE).write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
