"""Scenes and scores as compact bytes."""

import struct
import zlib
from collections.abc import Iterable

from tagger.geometry import Box, Line
from tagger.scene import CROP_SIZE, OBJECTS, PARTS, CropFeatures, Object, Part, Person, Scene

SCORE_STEPS = 10_000

# Parts and objects are stored by their place in PARTS and OBJECTS. Changing either is a new
# version of vision.
_SCENE = struct.Struct("<fHHB")
_OBJECT = struct.Struct("<B5f")
_PERSON = struct.Struct("<5fBH")
_PART = struct.Struct("<B9f")
_OBJECT_NUMBERS = {name: number for number, name in enumerate(OBJECTS)}

CODE_OFFSET = 128
_UNSIGNED = bytes(max((byte + CODE_OFFSET) % 256, 1) for byte in range(256))


def pack_code(code: bytes) -> bytes:
    """Shifts int8 values to 1..255: without zero bytes, SQLite can join codes as if text."""
    return code.translate(_UNSIGNED)


def pack_scores(scores: Iterable[float]) -> bytes:
    steps = [round(float(score) * SCORE_STEPS) for score in scores]
    return struct.pack(f"<{len(steps)}H", *steps)


def unpack_scores(packed: bytes) -> list[float]:
    return [steps / SCORE_STEPS for steps in struct.unpack(f"<{len(packed) // 2}H", packed)]


def score_columns(scores: list[float]) -> dict[str, bytes | float]:
    """Those of `pictures`."""
    return {"scores": pack_scores(scores), "best": round(max(scores, default=0.0), 4)}


def pack_people_scores(scores: Iterable[float]) -> bytes:
    """Person by person. Most are near zero, and uncompressed they would outweigh the scene."""
    return zlib.compress(pack_scores(scores), wbits=-15)


def people_scores(compressed: bytes) -> bytes:
    """As `pack_scores` gives them."""
    return zlib.decompress(compressed, wbits=-15)


def pack_crop(crop: CropFeatures) -> bytes:
    return b"".join(crop)


def unpack_crop(packed: bytes) -> CropFeatures:
    return CropFeatures(*(packed[at : at + CROP_SIZE] for at in range(0, len(packed), CROP_SIZE)))


def pack_scene(scene: Scene) -> bytes:
    """Without its embeddings and crop features."""
    pieces = [_SCENE.pack(scene.aspect, len(scene.people), len(scene.objects), scene.turns)]
    pieces += (_OBJECT.pack(_OBJECT_NUMBERS[it.name], *it.box, it.score) for it in scene.objects)
    for person in scene.people:
        counts = len(person.parts), len(person.objects)
        pieces.append(_PERSON.pack(*person.box, person.score, *counts))
        pieces += (
            _PART.pack(PARTS.index(name), *part.line, *part.box, part.score)
            for name, part in person.parts.items()
        )
        pieces.append(struct.pack(f"<{len(person.objects)}H", *person.objects))
    return b"".join(pieces)


def unpack_scene(packed: bytes) -> Scene:
    aspect, people_count, object_count, turns = _SCENE.unpack_from(packed)
    at, objects, people = _SCENE.size, [], []
    for _ in range(object_count):
        kind, x1, y1, x2, y2, score = _OBJECT.unpack_from(packed, at)
        objects.append(Object(OBJECTS[kind], Box(x1, y1, x2, y2), score))
        at += _OBJECT.size
    for _ in range(people_count):
        x1, y1, x2, y2, score, part_count, object_count = _PERSON.unpack_from(packed, at)
        at, parts = at + _PERSON.size, {}
        for _ in range(part_count):
            row = _PART.unpack_from(packed, at)
            parts[PARTS[row[0]]] = Part(Line._make(row[1:5]), Box._make(row[5:9]), row[9])
            at += _PART.size
        within_reach = struct.unpack_from(f"<{object_count}H", packed, at)
        people.append(Person(Box(x1, y1, x2, y2), score, parts, within_reach))
        at += 2 * object_count
    return Scene(aspect, tuple(people), tuple(objects), None, turns)
