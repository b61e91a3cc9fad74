"""COCO JSON with boxes, joints and actions, as `tagger export coco` writes and CVAT edits it."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from tagger.actions.vocabulary import canonical_name, plain_name, vocabulary
from tagger.training.datasets.files import LabelSchema, PhotoFinder, checked_box, reading
from tagger.training.datasets.folders import NO_ACTION, SPLIT_NAMES
from tagger.training.datasets.photo import (
    JOINTS,
    Joint,
    LabelledObject,
    LabelledPerson,
    LabelledPhoto,
    object_name,
)

_UNLABELLED = Joint(0, 0, 0)


class _Image(LabelSchema):
    id: str
    file_name: str
    width: PositiveFloat
    height: PositiveFloat
    actions: list[str] | None = None
    judged: bool = True


class _Category(LabelSchema):
    id: str
    name: str
    keypoints: list[str] | None = None


class _Annotation(LabelSchema):
    image_id: str
    category_id: str
    bbox: tuple[float, float, float, float]
    keypoints: list[float] | None = None
    iscrowd: bool = False
    attributes: dict[str, Any] | None = None


class _Info(LabelSchema):
    actions: list[str] | None = None


class _Coco(LabelSchema):
    info: _Info | None = None
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_coco(path: Path) -> list[LabelledPhoto]:
    with reading(path):
        coco = _Coco.model_validate(json.loads(path.read_bytes()))
    images = {image.id: image for image in coco.images}
    categories = {category.id: category for category in coco.categories}
    people: dict[str, list[LabelledPerson]] = defaultdict(list)
    objects: dict[str, list[LabelledObject]] = defaultdict(list)
    for index, annotation in enumerate(coco.annotations):
        with reading(f"{path}: annotations.{index}"):
            if annotation.image_id not in images:
                raise ValueError(f"there is no image with the id {annotation.image_id}")
            if annotation.category_id not in categories:
                raise ValueError(f"there is no category with the id {annotation.category_id}")
            if annotation.iscrowd:
                continue
            image, category = images[annotation.image_id], categories[annotation.category_id]
            x, y, width, height = annotation.bbox
            box = checked_box((x, y, x + width, y + height), image.width, image.height)
            if (name := object_name(category.name)) == "person":
                joints = _joints(annotation, category, image)
                people[image.id].append(LabelledPerson(box, joints, actions=_actions(annotation)))
            else:
                objects[image.id].append(LabelledObject(name, box))

    # CVAT writes annotations/person_keypoints_SUBSET.json beside images/SUBSET/.
    subset, above = path.stem.rpartition("_")[2], path.absolute().parent.parent
    folders = (path.parent, path.parent / "images", above / "images" / subset, above / "images")
    finder, split = PhotoFinder(*folders, above / subset), SPLIT_NAMES.get(subset.lower())
    has_objects = any(object_name(category.name) != "person" for category in coco.categories)
    photos = []
    for image in coco.images:
        actions = _names(image.actions or [])
        actions = actions.union(*(person.actions or () for person in people[image.id]))
        photos.append(
            LabelledPhoto(
                finder.find(image.file_name),
                split,
                actions,
                people=tuple(people[image.id]),
                everyone=True,
                objects=tuple(objects[image.id]) if has_objects else None,
            )
        )
    covers = _names((coco.info and coco.info.actions) or []).union(*(one.actions for one in photos))
    return [
        replace(photo, covers=covers if _is_judged(image, photo) else frozenset())
        for image, photo in zip(coco.images, photos, strict=True)
    ]


def _is_judged(image: _Image, photo: LabelledPhoto) -> bool:
    """False where someone's actions were left out, as in a plain file of keypoints."""
    has_all = all(one.actions is not None for one in photo.people or ())
    return image.actions is not None or (has_all and image.judged)


def _names(texts: list[str]) -> frozenset[str]:
    return frozenset(map(canonical_name, texts)) - {"", NO_ACTION}


def _actions(annotation: _Annotation) -> frozenset[str] | None:
    """From the text attribute `actions`, or from a checkbox for each built-in action."""
    found: list[list[str]] = []
    for key, value in (annotation.attributes or {}).items():
        if plain_name(key) in ("action", "actions") and value is not None:
            texts = re.split("[,;]", value) if isinstance(value, str) else value
            if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
                raise ValueError(f"attributes.{key} is {value!r}, not action names")
            found.append(texts)
        elif canonical_name(key) in vocabulary():
            found.append([key] if str(value).lower() in ("true", "1") else [])
    return _names([text for texts in found for text in texts]) if found else None


def _joints(
    annotation: _Annotation, category: _Category, image: _Image
) -> tuple[Joint, ...] | None:
    if not (numbers := annotation.keypoints):
        return None
    names = [plain_name(name) for name in category.keypoints or JOINTS]
    if len(numbers) != 3 * len(names):
        raise ValueError(f"keypoints has {len(numbers)} numbers, not 3 for each of {len(names)}")
    if not set(names) & set(JOINTS):
        raise ValueError(f"the keypoints must have COCO's names: {', '.join(JOINTS)}")
    joints = {
        name: Joint(x / image.width, y / image.height, int(visibility))
        for name, x, y, visibility in zip(names, *(numbers[i::3] for i in range(3)), strict=True)
        if visibility
    }
    return tuple(joints.get(name, _UNLABELLED) for name in JOINTS) if joints else None
