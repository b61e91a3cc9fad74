"""A folder of photos for each action, and `none` for photos that must get no tag."""

import os
from collections import defaultdict
from pathlib import Path

from tagger.actions.vocabulary import canonical_name, with_implied
from tagger.base.errors import TaggerError
from tagger.training.datasets.files import content_key, is_photo, is_visible
from tagger.training.datasets.photo import LabelledPhoto, Split

NO_ACTION = "none"
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}


def read_folders(root: Path) -> list[LabelledPhoto]:
    """The action folders lie in `root`, or in its `train`, `val` and `test`."""
    folders: list[tuple[Split | None, Path]] = []
    for folder in _subfolders(root):
        if split := SPLIT_NAMES.get(folder.name.lower()):
            folders += [(split, inner) for inner in _subfolders(folder)]
        else:
            folders.append((None, folder))
    found = [
        (path, split, canonical_name(folder.name))
        for split, folder in folders
        for path in _photos(folder)
    ]
    covers = frozenset(action for _, _, action in found) - {NO_ACTION}
    # A photo of two actions is copied into two folders. It is one photo, and no counter-example.
    copies = defaultdict(list)
    for path, split, action in found:
        copies[split, content_key(path) or path].append((path, action))
    photos = []
    for (split, _), places in copies.items():
        path, actions = places[0][0], {action for _, action in places}
        if actions == {NO_ACTION}:
            photos.append(LabelledPhoto(path, split))
        elif NO_ACTION in actions:
            paths = " and ".join(str(path) for path, _ in places)
            raise TaggerError(f"{paths}: the same photo cannot show an action and none")
        else:
            photos.append(LabelledPhoto(path, split, with_implied(actions) & covers, covers=covers))
    return photos


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_visible(path.name) and path.is_dir())


def _photos(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    paths = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = filter(is_visible, folders)
        paths += [Path(parent, name) for name in names if is_photo(name)]
    return sorted(paths)
