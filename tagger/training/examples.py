"""Labels joined to what vision finds: from data sets, and from the catalog's verdicts."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tagger.catalog.database import Catalog
from tagger.catalog.tags.verdicts import JudgedScene, judged_scenes
from tagger.scene import Scene
from tagger.training.cache import Variant, analyse_photos
from tagger.training.datasets.photo import OTHER_SIDE, Joint, LabelledPerson, LabelledPhoto
from tagger.training.fitting.bags import Example
from tagger.vision.version import VISION_VERSION

ENOUGH = 90
"""An action with this many photos gains little from their mirror images."""
SQUASHED_EVERY = 5
"""Some sources squash their photos to squares, and a model must not learn that as a clue."""


@dataclass(frozen=True)
class TrainingOptions:
    """How a long job is to be done, and who hears of it."""

    seed: int = 0
    workers: int | None = None
    report: Callable[[str], None] = lambda message: None
    progress: Callable[[int, int], None] = lambda done, total: None


def load_examples(
    photos: Sequence[LabelledPhoto], options: TrainingOptions, variant: Variant = "plain"
) -> list[Example]:
    """A photo that cannot be read is reported and left out."""
    paths = [photo.path for photo in photos]
    scenes = analyse_photos(paths, variant, progress=options.progress, workers=options.workers)
    examples = []
    for photo, scene in zip(photos, scenes, strict=True):
        if isinstance(scene, Scene):
            examples.append((mirrored(photo) if variant == "mirrored" else photo, scene))
        else:
            options.report(f"Left out {scene}")
    return examples


def with_variants(examples: Sequence[Example], options: TrainingOptions) -> list[Example]:
    """Photos of the rarer actions also mirrored, and some of all also squashed."""
    photos = [photo for photo, scene in examples if scene.people]
    counts = Counter(action for photo in photos for action in photo.actions)
    rare = [photo for photo in photos if any(counts[it] < ENOUGH for it in photo.actions)]
    some = [photo for photo in photos if is_squashed_too(photo)]
    options.report(f"Also learning {len(rare)} of them mirrored, and {len(some)} squashed")
    return [
        *examples,
        *load_examples(rare, options, "mirrored"),
        *load_examples(some, options, "squashed"),
    ]


def is_squashed_too(photo: LabelledPhoto) -> bool:
    return zlib.crc32(photo.path.stem.encode(errors="replace")) % SQUASHED_EVERY == 0


def mirrored(photo: LabelledPhoto) -> LabelledPhoto:
    def turned(person: LabelledPerson) -> LabelledPerson:
        joints = person.joints and tuple(person.joints[other] for other in OTHER_SIDE)
        joints = joints and tuple(Joint(1 - x, y, visibility) for x, y, visibility in joints)
        return replace(person, box=person.box.mirrored(), joints=joints)

    objects = photo.objects and tuple(replace(it, box=it.box.mirrored()) for it in photo.objects)
    return replace(photo, people=photo.people and tuple(map(turned, photo.people)), objects=objects)


def verdict_examples(
    catalog: Catalog, options: TrainingOptions, alone: bool = True
) -> list[Example]:
    """From the catalog's own features, so the photos need not be at hand.

    alone: whether a rejected person is taken out of their scene, or labelled in it.
    """
    with catalog.read() as connection:
        verdicts = list(judged_scenes(connection))
    if outdated := {it.picture_id for it in verdicts if it.vision != VISION_VERSION}:
        options.report(
            f"Judged files left out until `tagger scan` has redone them: {len(outdated)}"
        )
    return [
        _example(verdict, alone)
        for verdict in verdicts
        if verdict.vision == VISION_VERSION
        # Confirming a whole video does not say which of its moments shows the action.
        and not (verdict.confirmed and verdict.person is None and verdict.time is not None)
    ]


def _example(verdict: JudgedScene, alone: bool) -> Example:
    scene, about = verdict.scene, frozenset([verdict.action])
    shown = about if verdict.confirmed else frozenset()
    photo = LabelledPhoto(
        Path(verdict.path or str(verdict.picture_id)), actions=shown, covers=about
    )
    if verdict.person is None:
        return photo, scene
    person = scene.people[verdict.person]
    labelled = replace(photo, people=(LabelledPerson(person.box, actions=shown),))
    if verdict.confirmed:
        return labelled, scene
    # The others may well be doing it.
    if alone or len(scene.people) == 1:
        return photo, replace(scene, people=(person,))
    return replace(labelled, arguable=about), scene
