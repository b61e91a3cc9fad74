"""The parts of Immich's answers that tagger reads, under Immich's own names."""

from datetime import datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict  # pydantic refuses that of Python 3.11


class Version(TypedDict):
    major: int
    minor: int
    patch: int


class OwnKey(TypedDict):
    permissions: list[str]


class User(TypedDict):
    id: str
    name: str


class Person(TypedDict):
    name: str
    isHidden: bool


class Exif(TypedDict, total=False):
    fileSizeInByte: int | None
    modifyDate: str | None


class Listed(TypedDict):
    id: str
    ownerId: str
    libraryId: NotRequired[str | None]
    originalPath: str
    checksum: str
    thumbhash: str | None
    createdAt: datetime
    updatedAt: datetime
    fileModifiedAt: datetime
    visibility: str
    isTrashed: bool
    isEdited: NotRequired[bool]
    exifInfo: NotRequired[Exif]
    people: NotRequired[list[Person]]


class Page(TypedDict):
    items: list[Listed]
    nextPage: int | None


class Found(TypedDict):
    assets: Page


class Tag(TypedDict):
    id: str
    value: str


class Tagged(TypedDict):
    tags: list[Tag]


class Count(TypedDict):
    count: int


class Result(TypedDict):
    id: str
    success: bool
    error: NotRequired[str]


class Album(TypedDict):
    id: str
    albumName: str
    description: str | None
    shared: bool
    hasSharedLink: bool


class Face(TypedDict):
    boundingBoxX1: float
    boundingBoxY1: float
    boundingBoxX2: float
    boundingBoxY2: float
    imageWidth: float
    imageHeight: float
    person: Person | None


class Edit(TypedDict):
    action: str
    parameters: dict[str, Any]


class Edits(TypedDict):
    edits: list[Edit]
