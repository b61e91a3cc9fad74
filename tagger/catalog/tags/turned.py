"""A file whose orientation has changed is a new picture. What the user said of it still holds."""

from collections.abc import Mapping

from sqlalchemy import BindParameter, Connection, bindparam, insert, select, union

from tagger.catalog.storage.sql import any_row
from tagger.catalog.storage.tables import files, pictures, taught_examples, verdicts
from tagger.catalog.storage.user_data import delete_user_rows
from tagger.catalog.tags.index import retag
from tagger.catalog.tags.verdicts import verdict_rows
from tagger.geometry import Box

_OTHERS: BindParameter[list[bytes]] = bindparam("others", expanding=True)
_JUDGED_OR_TAUGHT = union(
    select(pictures.c.identity).join(verdicts).where(pictures.c.identity.in_(_OTHERS)),
    select(taught_examples.c.identity).where(taught_examples.c.identity.in_(_OTHERS)),
)


def follow_turn(
    connection: Connection,
    file_id: int,
    picture_id: int,
    orientation: int,
    identities: Mapping[int, bytes],
) -> bool:
    """Gives a file's picture the verdicts and examples that it has in other orientations.

    `identities` are the file's in each orientation. Returns whether it has become an example.
    """
    others = {identity: turn for turn, identity in identities.items() if turn != orientation}
    became_example = False
    for identity in connection.scalars(_JUDGED_OR_TAUGHT, {"others": list(others)}).all():
        old_id = connection.scalar(select(pictures.c.id).where(pictures.c.identity == identity))
        if old_id:
            _copy_verdicts(connection, old_id, picture_id, others[identity], orientation)
        is_copy = files.c.picture_id == (old_id or 0), files.c.id != file_id, ~files.c.missing
        if not any_row(connection, *is_copy):
            became_example |= _move_examples(connection, identity, identities[orientation])
    return became_example


def _copy_verdicts(connection: Connection, old_id: int, new_id: int, old: int, new: int) -> None:
    held = {row["given"] for row in verdict_rows(connection, new_id)}
    for row in verdict_rows(connection, old_id):
        if row["given"] not in held:
            box = row["box"] and Box(*row["box"]).as_stored(old).upright(new)
            connection.execute(insert(verdicts), row | {"picture_id": new_id, "box": box})
    retag(connection, [new_id])


def _move_examples(connection: Connection, old: bytes, new: bytes) -> bool:
    """Each keeps its own copy of the photo, and goes on teaching from that."""
    own = taught_examples.c.identity == old
    rows = connection.execute(select(taught_examples).where(own)).all()
    delete_user_rows(connection, taught_examples, own)
    for row in rows:
        moved = row._asdict() | {"identity": new}
        connection.execute(insert(taught_examples).prefix_with("OR IGNORE"), moved)
    return bool(rows)
