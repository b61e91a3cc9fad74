"""The catalog's tables.

A *picture* is content, and holds all that analysis found. A *file* is a path that shows a picture,
and holds the metadata, which differs between copies.
"""

import os
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Computed,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

REVISION = "moments"


class FilePath(TypeDecorator[str]):
    """Stored as the file system's own bytes, since names need not be UTF-8."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else os.fsdecode(value)


def _part_of_picture() -> Column[int]:
    return Column("picture_id", ForeignKey("pictures.id", ondelete="CASCADE"), primary_key=True)


def _part_of_file() -> Column[int]:
    return Column("file_id", ForeignKey("files.id", ondelete="CASCADE"), primary_key=True)


metadata = MetaData()

properties = Table(
    "properties",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# What analysis found

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", Text, nullable=False),
    Column("vision", Text, nullable=False),
    Column("thresholds", JSON, nullable=False),  # by action, in the order of packed scores
    Index("models_by_version", "version", "vision", unique=True),
)

pictures = Table(
    "pictures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("identity", LargeBinary, nullable=False, unique=True),
    Column("model_id", ForeignKey("models.id"), nullable=False, index=True),
    Column("people", Integer, nullable=False, index=True),  # the most in one moment
    Column("best", Float, nullable=False, index=True),  # the highest score of any action
    Column("scores", LargeBinary, nullable=False),
    # In ten thousandths, and 0 until it has been measured.
    Column("quality", Integer, nullable=False, server_default=text("0"), index=True),
    # A hash of the decoder's settings, where the identity leaves them out, as a HEIC's does.
    Column("setup", Integer, nullable=False, server_default=text("0")),
    # The rest is for photos only. See `pictures/stacks.py`.
    *(Column(f"fingerprint_{part}", Integer, index=True) for part in range(3)),
    Column("stack", Integer),
    Column("original", Integer),  # the picture of which it is a smaller copy
    Column("moment", Integer),  # within its stack. See `pictures/moments.py`.
    Column("standing", Integer, nullable=False, server_default=text("0")),  # the lowest is the best
    Index("pictures_stacked", "stack", sqlite_where=text("stack IS NOT NULL")),
    sqlite_autoincrement=True,
)

# A photo is one moment. A video keeps a few of its frames.
moments = Table(
    "moments",
    metadata,
    _part_of_picture(),
    Column("number", Integer, primary_key=True),
    Column("time", Float),
    Column("judged", Integer, nullable=False),  # the model judged only the first so many people
    Column("scores", LargeBinary, nullable=False),  # person by person, compressed
    Column("scene", LargeBinary, nullable=False),  # without its features
    Column("own_scores", LargeBinary),  # the model's, where `scores` are shared within a stack
)

# Pictures whose stack has changed, until its moments have been worked out again.
unsettled = Table("unsettled", metadata, _part_of_picture())

# Features lie apart from the scenes, so that a record is read without them. Each row has the
# version of the network that made it, and rows of other versions are never read.

# One for a photo, and one for every analysed frame of a video, whether or not it is a moment.
picture_embeddings = Table(
    "picture_embeddings",
    metadata,
    _part_of_picture(),
    Column("number", Integer, primary_key=True),
    Column("time", Float),
    Column("version", Text, nullable=False),
    Column("embedding", LargeBinary, nullable=False),
)

# A short code for each of those embeddings, from which a search draws its shortlist.
picture_codes = Table(
    "picture_codes",
    metadata,
    _part_of_picture(),
    Column("number", Integer, primary_key=True),
    Column("code", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

person_embeddings = Table(
    "person_embeddings",
    metadata,
    _part_of_picture(),
    Column("person", Integer, primary_key=True),  # counted through all moments
    Column("version", Text, nullable=False),
    Column("embedding", LargeBinary, nullable=False),
)

crop_features = Table(
    "crop_features",
    metadata,
    _part_of_picture(),
    Column("person", Integer, primary_key=True),  # counted through all moments
    Column("version", Text, nullable=False),
    Column("features", LargeBinary, nullable=False),
)

like_codes = Table(
    "like_codes",
    metadata,
    _part_of_picture(),
    Column("person", Integer, primary_key=True),  # counted through all moments
    Column("code", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

objects = Table(
    "objects",
    metadata,
    _part_of_picture(),
    Column("name", Text, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

segments = Table(
    "segments",
    metadata,
    _part_of_picture(),
    Column("action", Text, primary_key=True),
    Column("start", Float, primary_key=True),
    Column("end", Float, nullable=False),
    Column("score", Float, nullable=False),
    Column("time", Float, nullable=False),  # of its best moment
    Column("person", Integer, nullable=False),  # within that moment
    sqlite_with_rowid=False,
)

# A lower score gets no row in `scores`, except in a picture with verdicts.
FLOOR = 0.05

# What queries search: derived from models, teaching and verdicts by `tags.index.reindex`.
scores = Table(
    "scores",
    metadata,
    _part_of_picture(),
    Column("action", Text, primary_key=True),
    Column("score", Float, nullable=False),
    Column("model_id", Integer),  # null for a taught action
    Index("scores_by_action", "action", "score", "picture_id", "model_id"),
    sqlite_with_rowid=False,
)

# For the SQL views, which cannot read packed scenes and scores.
people = Table(
    "people",
    metadata,
    _part_of_picture(),
    Column("person", Integer, primary_key=True),  # counted through all moments
    Column("time", Float),
    *(Column(name, Float, nullable=False) for name in ("x1", "y1", "x2", "y2", "score")),
    sqlite_with_rowid=False,
)

person_scores = Table(
    "person_scores",
    metadata,
    _part_of_picture(),
    Column("person", Integer, primary_key=True),
    Column("action", Text, primary_key=True),
    Column("score", Float, nullable=False),  # from FLOOR, or with a verdict
    Column("confirmed", Boolean),  # null without a verdict
    sqlite_with_rowid=False,
)

# People whom analysis missed, and whom a named face shows. See `pictures/naming.py`.
started_people = Table(
    "started_people",
    metadata,
    _part_of_picture(),
    Column("person", Integer, primary_key=True),  # counted on from those that analysis found
    Column("face", JSON, nullable=False),
    Column("box", JSON, nullable=False),
    sqlite_with_rowid=False,
)

# Where it is on disk

roots = Table(
    "roots",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", FilePath, nullable=False, unique=True),
    Column("scanned_at", Float),
)

excludes = Table(
    "excludes",
    metadata,
    Column("place", FilePath, primary_key=True),  # a folder, or the settings file that named it
    Column("pattern", FilePath, primary_key=True),
    Column("in_settings", Boolean, nullable=False),
)

# How to know each excluded file or folder after a rename. See `library/discovery/renames.py`.
kept_out = Table(
    "kept_out",
    metadata,
    Column("path", FilePath, primary_key=True),
    Column("inode", Text, primary_key=True),  # text, since it may be past SQLite's integers
    Column("marks", LargeBinary, nullable=False),
)

# What each path showed before it was edited, deleted or forgotten, so that a purge finds that too.
past_pictures = Table(
    "past_pictures",
    metadata,
    Column("path", FilePath, primary_key=True),
    Column("identity", LargeBinary, primary_key=True),
    sqlite_with_rowid=False,
)

folders = Table(
    "folders",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", FilePath, nullable=False, unique=True),
    Column("volume", FilePath),  # what it was last listed on
    Column("listing", Integer),  # a digest of its entries
    Column("offline", Text),  # why it cannot be listed now
)

cameras = Table(
    "cameras",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
)

# The sort indexes carry every plain filter's column, so a query never leaves them.
_FILTERED = ("picture_id", "missing", "kind", "camera_id", "rating", "latitude", "longitude")

files = Table(
    "files",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("folder_id", ForeignKey("folders.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("path", FilePath, nullable=False, unique=True),
    Column("stem", Integer, nullable=False, index=True),  # a hash of the path less its extension
    Column("raw", Boolean, nullable=False),
    Column("size", Integer, nullable=False),
    Column("mtime_ns", Integer, nullable=False),
    Column("ctime_ns", Integer, nullable=False, server_default=text("0")),
    Column("due", Integer),  # set while it waits to be read: the highest goes first
    Column("missing_since", Float),
    Column("sidecar_names", FilePath, nullable=False, server_default=text("x''")),  # joined by /
    Column("sidecar_stamp", Integer, nullable=False, server_default=text("0")),
    Column("missing", Boolean, nullable=False, server_default=text("0")),
    Column("placeholder", Boolean, nullable=False, server_default=text("0")),
    Column("problem", Text),  # why it failed or, with a picture, was only partly read
    Column("failed_under", Text),  # the version of tagger and its decoders that found the problem
    Column("skipped", Text),  # why it was read and left out
    Column("picture_id", ForeignKey("pictures.id")),
    Column("kind", Text),
    Column("width", Integer),
    Column("height", Integer),
    Column("orientation", Integer),
    Column("duration", Float),
    Column("camera_id", ForeignKey("cameras.id")),
    Column("embedded_taken", Text),
    Column("embedded_latitude", Float),
    Column("embedded_longitude", Float),
    Column("embedded_rating", Integer),
    Column("sidecar_taken", Text),
    Column("sidecar_latitude", Float),
    Column("sidecar_longitude", Float),
    Column("sidecar_rating", Integer),
    # Empty where unknown: pages of results compare dates, which would not work with nulls.
    Column("taken", Text, Computed("coalesce(sidecar_taken, embedded_taken, '')", persisted=True)),
    *(
        Column(name, kind, Computed(f"coalesce(sidecar_{name}, embedded_{name})", persisted=True))
        for name, kind in (("latitude", Float), ("longitude", Float), ("rating", Integer))
    ),
    *(
        column
        for name in ("taken_source", "taken_precision", "labels", "description")  # a label a line
        for column in (
            Column(f"embedded_{name}", Text),
            Column(f"sidecar_{name}", Text),
            Column(name, Text, Computed(f"coalesce(sidecar_{name}, embedded_{name})", False)),
        )
    ),
    Column("sidecar_orientation", Integer),  # when it changes, the photo is read again
    Column("sidecar_problems", JSON(none_as_null=True)),  # by name, why each was unreadable
    Index("files_labelled", "labels", sqlite_where=text("labels != ''")),
    Index("files_described", "description", sqlite_where=text("description IS NOT NULL")),
    Index(
        "files_beyond_ascii", "path", sqlite_where=text("length(CAST(path AS TEXT)) < length(path)")
    ),
    Index("files_by_stamp", "ctime_ns", "size"),
    Index("files_due", "kind", "due", sqlite_where=text("due IS NOT NULL")),
    Index(
        "files_with_sidecar_problems", "missing", sqlite_where=text("sidecar_problems IS NOT NULL")
    ),
    Index("files_failed", "problem", sqlite_where=text("problem IS NOT NULL")),
    Index("files_skipped", "skipped", sqlite_where=text("skipped IS NOT NULL")),
    Index("files_missing", "missing_since", sqlite_where=text("missing_since IS NOT NULL")),
    Index("files_by_picture", "picture_id", "missing"),
    Index("files_by_taken", "taken", "id", "path", *_FILTERED),
    Index("files_by_path", "path", "id", "taken", *_FILTERED),
    sqlite_autoincrement=True,
)
IS_LISTED = files.c.picture_id.is_not(None) & ~files.c.missing
"""The files that queries can find: read, and not since deleted."""

# What users made

keywords = Table(
    "keywords",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
)

file_keywords = Table(
    "file_keywords",
    metadata,
    _part_of_file(),
    Column("keyword_id", ForeignKey("keywords.id"), primary_key=True, index=True),
    Column("in_sidecar", Boolean, primary_key=True),
    sqlite_with_rowid=False,
)

# Who is in a file, as each source has it.
faces = Table(
    "faces",
    metadata,
    _part_of_file(),
    Column("source", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("box", JSON(none_as_null=True)),
    Column("aspect", Float),
    sqlite_with_rowid=False,
)

# What records and queries read: derived from `faces` and the picture by `pictures.naming`.
file_names = Table(
    "file_names",
    metadata,
    Column("file_id", ForeignKey("files.id", ondelete="CASCADE"), nullable=False),
    Column("name", Text, nullable=False),
    Column("person", Integer),  # null where it is unclear who is meant
    Index("file_names_by_file", "file_id", "name", "person"),
    Index("file_names_by_name", "name", "file_id", "person"),
)

# No cascade: a picture with verdicts cannot be deleted by accident.
verdicts = Table(
    "verdicts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("picture_id", ForeignKey("pictures.id"), nullable=False, index=True),
    Column("action", Text, nullable=False, index=True),
    Column("confirmed", Boolean, nullable=False),
    Column("box", JSON(none_as_null=True)),  # of one person, or null for the whole picture
    Column("time", Float),  # of that person's moment in a video
    Column("given", Integer, nullable=False, index=True),  # in nanoseconds, the same for a shot
)

taught_actions = Table(
    "taught_actions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("within", Text),
    Column("phrase", Text, nullable=False),
    Column("classifier", LargeBinary, nullable=False),
    Column("version", Text, nullable=False),  # of the embeddings and the learner
    Column("library_size", Integer, nullable=False),
    Column("judged", Integer, nullable=False),
    Column("taught_at", Float, nullable=False),  # its identity, which a rename keeps
    # Whether it only corrects the model's scores for the action of this name.
    Column("built_in", Boolean, nullable=False, server_default=text("0")),
)

taught_examples = Table(
    "taught_examples",
    metadata,
    Column("action", ForeignKey("taught_actions.name", ondelete="CASCADE"), primary_key=True),
    Column("identity", LargeBinary, primary_key=True),
    Column("positive", Boolean, nullable=False),
    Column("name", FilePath, nullable=False),
    Column("embedding", LargeBinary, nullable=False),
    Column("people", LargeBinary, nullable=False),  # their embeddings, joined
    Column("preview", LargeBinary, nullable=False),
    Column("added", Integer, nullable=False, server_default=text("0")),  # in nanoseconds
)

taught_scores = Table(
    "taught_scores",
    metadata,
    _part_of_picture(),
    Column(
        "action",
        ForeignKey("taught_actions.name", ondelete="CASCADE"),
        primary_key=True,
        index=True,
    ),
    Column("scores", LargeBinary, nullable=False),  # person by person, through all moments
    sqlite_with_rowid=False,
)

# Each time that a verdict or the like was taken back. See `user_data.py`.
removals = Table(
    "removals",
    metadata,
    Column("item", LargeBinary, primary_key=True),
    Column("time", Integer, primary_key=True),
    sqlite_with_rowid=False,
)

# Sidecars

exported = Table(
    "exported",
    metadata,
    _part_of_file(),
    Column("sidecars", Text, nullable=False),  # JSON: what was last written, and where
    Column("vanished", Integer, nullable=False, server_default=text("0")),
)

# Pictures whose tags a verdict or teaching changed, until a watcher has updated their sidecars.
retagged = Table("retagged", metadata, _part_of_picture())

# Immich

# By picture, size and time rather than by path, so that a file that moves is not hashed again.
checksums = Table(
    "checksums",
    metadata,
    _part_of_picture(),
    Column("size", Integer, primary_key=True),
    Column("mtime_ns", Integer, primary_key=True),
    Column("sha1", Text, nullable=False),  # of the whole file, in base64
    sqlite_with_rowid=False,
)

# A digest of whom Immich listed in each file when its faces were last read.
immich_people = Table(
    "immich_people", metadata, _part_of_file(), Column("digest", Text, nullable=False)
)

# What tagger sent. Immich writes it into the sidecar, where it is no keyword of the user's.
immich_tags = Table(
    "immich_tags",
    metadata,
    _part_of_file(),
    Column("tag", Text, primary_key=True),
    sqlite_with_rowid=False,
)

immich_albums = Table(
    "immich_albums",
    metadata,
    Column("account", Text, primary_key=True),
    Column("name", Text, primary_key=True),  # as tagger was given it
    Column("id", Text, nullable=False),
    Column("made_here", Boolean, nullable=False),
)

# Who put each asset under a tag or in an album, or took it out. See `immich/ledger.py`.
immich_ledger = Table(
    "immich_ledger",
    metadata,
    Column("album", Text, primary_key=True),  # its id, or empty for a tag
    Column("asset", Text, primary_key=True),
    Column("tag", Text, primary_key=True),  # its whole path, or empty for an album
    Column("state", Text, nullable=False),
    Column("stamp", Text),
    Column("losses", Integer, nullable=False),
    sqlite_with_rowid=False,
)
