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
from tagger.catalog.tags.taught import Example
from tagger.catalog.tags.unlabelled import outdated_pictures
from tagger.media.errors import UnreadableError
from tagger.media.kinds import kind_of
from tagger.media.opening import open_media
from tagger.media.photo import Photo
from tagger.media.pixels import ANALYSIS_SIDE
from tagger.scene import Scene

if TYPE_CHECKING:
    from tagger.vision.pipeline import Vision

MOST_EXAMPLES = 500


@dataclass(frozen=True, slots=True)
class ReadExamples:
    examples: tuple[Example, ...]
    left_out: tuple[str, ...]
    """For each file of no use, its name and why."""


@dataclass
class ExampleReader:
    """Takes a photo's embeddings from the catalog, and loads the networks only if it must."""

    catalog: Catalog
    report: Callable[[str], None] = lambda _: None
    weights: Path | None = None

    def read(self, files: Sequence[Path | int], positive: bool) -> ReadExamples:
        """Photos by path or by id. Copies count once."""
        examples, left_out = {}, []
        for file in files:
            try:
                example = self._read(file)
                examples[example.identity] = replace(example, positive=positive)
            except (UnreadableError, _UselessError) as error:
                left_out.append(str(error))
        # A few photos of nobody have strayed among the examples. Many are meant.
        empty = [it for it in examples.values() if positive and not it.people]
        for example in empty if 2 * len(empty) <= len(examples) else ():
            left_out.append(f"{example.name}: there is nobody in this photo")
            del examples[example.identity]
        return ReadExamples(tuple(examples.values()), tuple(left_out))

    def analysed_again(self, example: Example) -> Example:
        """From its stored copy, since its file may be anywhere or gone."""
        preview = open_media(example.preview, example.name)
        assert isinstance(preview, Photo)
        embedding, people = _embeddings(self._scene(example.identity, preview))
        return replace(example, embedding=embedding, people=people)

    def _read(self, file: Path | int) -> Example:
        if isinstance(file, int):
            original = original_of(self.catalog, file)
            if original.placeholder:
                raise _UselessError(f"{original.path}: this file is only in the cloud")
            file = original.path
        photo = open_media(file)
        if not isinstance(photo, Photo):
            raise _UselessError(f"{file}: this is a video, and examples are photos")
        scene = self._scene(photo.identity, photo)
        image, preview = photo.image(ANALYSIS_SIDE), io.BytesIO()
        image.thumbnail((ANALYSIS_SIDE, ANALYSIS_SIDE))
        image.save(preview, "JPEG", quality=90)
        return Example(photo.identity, str(file), preview.getvalue(), *_embeddings(scene))

    def _scene(self, identity: bytes, photo: Photo) -> Scene:
        with self.catalog.read() as connection:
            known = find_picture(connection, identity)
            if known and not outdated_pictures(connection, [known]):
                return scenes_of(connection, [known])[known][0][1]
        return self._vision.analyse(photo.pixels())

    @cached_property
    def _vision(self) -> "Vision":
        from tagger.vision.pipeline import Vision
        from tagger.vision.prepare import prepare_networks

        return Vision(prepare_networks(self.weights, report=self.report))


def _embeddings(scene: Scene) -> tuple[bytes, tuple[bytes, ...]]:
    assert scene.embedding
    return scene.embedding, tuple(it.embedding for it in scene.people if it.embedding)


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
                raise UsageError(f"That is over {MOST_EXAMPLES} examples, and 20 are plenty")
    return files


def _photos_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        photos = (name for name in names if name[0] != "." and kind_of(name) == "photo")
        yield from (Path(parent, name) for name in sorted(photos))
