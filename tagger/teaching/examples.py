"""From the photos that a user picks to examples."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tagger.base.clutter import is_clutter
from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import original_of
from tagger.catalog.pictures.load import scenes_of
from tagger.catalog.pictures.store import find_picture
from tagger.catalog.tags.taught import Example, candidates
from tagger.media.errors import UnreadableError
from tagger.media.kinds import kind_of
from tagger.media.opening import open_media
from tagger.media.photo import Photo
from tagger.media.pixels import ANALYSIS_SIDE
from tagger.scene import Scene
from tagger.vision.version import VISION_VERSION

if TYPE_CHECKING:
    from tagger.vision.pipeline import Vision

MOST_EXAMPLES = 500


@dataclass(frozen=True, slots=True)
class Gathered:
    examples: tuple[Example, ...]
    left_out: tuple[str, ...]
    """For each file of no use, its name and why."""


class ExampleReader:
    """Takes a photo's features from the catalog, and loads the networks only if it must."""

    def __init__(self, catalog: Catalog, report: Callable[[str], None] = lambda _: None) -> None:
        self._catalog = catalog
        self._report = report

    def gather(self, files: Sequence[Path | int], positive: bool) -> Gathered:
        """Photos by path or by id. Copies count once."""
        examples, left_out = {}, []
        for file in files:
            try:
                example = self._read(file)
                examples[example.identity] = replace(example, positive=positive)
            except (UnreadableError, _UselessError) as error:
                left_out.append(str(error))
        return Gathered(tuple(examples.values()), tuple(left_out))

    def renewed(self, example: Example) -> Example:
        """As this version of vision sees it."""
        if example.vision == VISION_VERSION:
            return example
        preview = open_media(example.preview, example.name)
        assert isinstance(preview, Photo)
        return replace(example, vision=VISION_VERSION, scene=self._scene(example.identity, preview))

    def _read(self, file: Path | int) -> Example:
        if isinstance(file, int):
            original = original_of(self._catalog, file)
            if original.placeholder:
                raise _UselessError(f"{original.path}: this file is only in the cloud")
            file = original.path
        photo = open_media(file)
        if not isinstance(photo, Photo):
            raise _UselessError(f"{file}: this is a video, and examples are photos")
        scene = self._scene(photo.identity, photo)
        if not scene.people:
            raise _UselessError(f"{file}: there is nobody in this photo")
        image, preview = photo.image(ANALYSIS_SIDE), io.BytesIO()
        image.thumbnail((ANALYSIS_SIDE, ANALYSIS_SIDE))
        image.save(preview, "JPEG", quality=90)
        return Example(photo.identity, str(file), VISION_VERSION, scene, preview.getvalue())

    def _scene(self, identity: bytes, photo: Photo) -> Scene:
        with self._catalog.read() as connection:
            known = find_picture(connection, identity)
            if known and candidates(connection, VISION_VERSION, None, [known]):
                return scenes_of(connection, [known])[known][0][1]
        return self._vision.see(photo.pixels())

    @cached_property
    def _vision(self) -> "Vision":
        from tagger.vision.pipeline import Vision
        from tagger.vision.prepare import prepare_networks

        return Vision(prepare_networks(report=self._report))


class _UselessError(TaggerError):
    """A good file that can teach nothing."""


def list_examples(chosen: Iterable[Path | int]) -> list[Path | int]:
    """Puts each folder's photos in its place."""
    files: list[Path | int] = []
    for item in chosen:
        if isinstance(item, Path) and not item.exists():
            raise UsageError(f"{item}: there is no such file or folder")
        for file in _photos_in(item) if isinstance(item, Path) and item.is_dir() else [item]:
            files.append(file)
            if len(files) > MOST_EXAMPLES:
                raise UsageError(f"That is over {MOST_EXAMPLES} examples, and 5 to 20 are enough")
    return files


def _photos_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        photos = (name for name in names if name[0] != "." and kind_of(name) == "photo")
        yield from (Path(parent, name) for name in sorted(photos))
