"""Where the files that ship with the package are."""

from importlib.resources import files
from pathlib import Path

MODELS = Path(str(files("tagger.models")))
