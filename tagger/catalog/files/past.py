"""The pictures that a path no longer shows. They may have left verdicts and thumbnails behind."""

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from tagger.catalog.storage.tables import files, past_pictures, pictures


def remember_shown(connection: Connection, which: ColumnElement[bool]) -> None:
    """For files that are about to lose their picture or their row."""
    shown = select(files.c.path, pictures.c.identity).join_from(files, pictures).where(which)
    added = insert(past_pictures).prefix_with("OR IGNORE")
    connection.execute(added.from_select(["path", "identity"], shown))


def move_past(connection: Connection, old: str, new: str) -> None:
    moved = update(past_pictures).prefix_with("OR REPLACE").filter_by(path=old)
    connection.execute(moved.values(path=new))


def follow_renames(connection: Connection) -> None:
    """Gives the past of each file that has gone to a file that shows its last picture."""
    other = files.alias()
    same = (other.c.picture_id == files.c.picture_id) & ~other.c.missing
    has_past = files.c.missing, files.c.path.in_(select(past_pictures.c.path))
    pairs = select(files.c.path, other.c.path).join_from(files, other, same).where(*has_past)
    for old, new in connection.execute(pairs).all():
        move_past(connection, old, new)


def take_past(connection: Connection, which: ColumnElement[bool]) -> set[bytes]:
    """Deletes these rows, and gives their pictures' identities."""
    taken = delete(past_pictures).where(which).returning(past_pictures.c.identity)
    return set(connection.scalars(taken))
