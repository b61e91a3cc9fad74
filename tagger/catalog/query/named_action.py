"""Words that name an action find its tags, as well as the pictures that show them."""

from sqlalchemy import Connection, select

from tagger.actions.naming import actions_named
from tagger.actions.vocabulary import vocabulary
from tagger.catalog.pictures.load import taught_names
from tagger.catalog.query.filters import Query
from tagger.catalog.storage.tables import verdicts


def shown_or_tagged(connection: Connection, text: str) -> tuple[Query, ...]:
    """Alternatives, or none where the words name no action."""
    if not (named := tuple(actions_named(text, vocabulary().keys() | taught_names(connection)))):
        return ()
    # Where the user has judged the action in the whole picture, only its tag counts. But a man who
    # is not `playing_guitar` may still hold the `guitar` that is searched for.
    meant = [it for it in named if not it.startswith("playing_") or "playing" in text.lower()]
    judged = (
        select(verdicts.c.picture_id)
        .where(verdicts.c.action.in_(meant), verdicts.c.box.is_(None))
        .distinct()
    )
    ids = tuple(connection.scalars(judged))
    unless = (Query(picture_ids=ids),) if ids else ()
    return Query(phrases=(text,), unless=unless), Query(actions=(named,))
