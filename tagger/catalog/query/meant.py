"""Which of the catalog's names and keywords a typed name stands for."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from tagger.catalog.files.names import known_names
from tagger.catalog.storage.tables import keywords
from tagger.faces.face import meant_names, name_words


class Meant(NamedTuple):
    """What one `--who` stands for."""

    names: list[str]
    keyword_ids: list[int]
    spellings: list[str]
    """Those names and keywords together."""


def meant_people(connection: Connection, text: str) -> Meant:
    """A comma parts two people, unless it is within a name, as in `Smith, Emma`."""
    known = known_names(connection)
    ids = {row.name: row.id for row in connection.execute(select(keywords))}
    is_one = "," not in text or meant_names(text, [*known, *ids])
    names: list[str] = []
    words: list[str] = []
    for part in [text] if is_one else text.split(","):
        names += (own := meant_names(part, known))
        same = [name_words(it) for it in (part, *own)]
        words += [it for it in ids if name_words(it) in same] if own else meant_names(part, ids)
    return Meant(names, [ids[it] for it in words], names + words)


def namesakes(connection: Connection, text: str) -> str | None:
    """A sentence, where the text could be more than one person's name."""
    known, wanted = known_names(connection), {*name_words(text)}
    meant = meant_names(text, known)
    if others := [it for it in known if wanted < {*name_words(it)} and it not in meant]:
        return f"{text} is a name of its own, so it does not stand for {' or '.join(others)}."
    if len({tuple(name_words(it)) for it in meant}) > 1:
        return f"{text} stands for {' or '.join(meant)}."
    return None
