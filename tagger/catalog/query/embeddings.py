"""Adding SigLIP's embeddings to records, for scripts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from tagger.catalog.pictures.load import embeddings_of
from tagger.catalog.records import Record
from tagger.vision.embeddings import unit, vectors


def with_embeddings(connection: Connection, records: Sequence[Record]) -> Iterator[Record]:
    stored = embeddings_of(connection, {record.picture_id for record in records})
    for record in records:
        own = stored[record.picture_id]
        frames = dict(zip(own.frames, vectors(own.frames.values()), strict=True))
        people = dict(zip(own.people, vectors(own.people.values()), strict=True))
        yield replace(
            record,
            embedding=unit(vectors(own.frames.values()).sum(axis=0)) if frames else None,
            frame_embeddings={time: it for time, it in frames.items() if time is not None},
            people=tuple(
                replace(person, embedding=people.get(number))
                for number, person in enumerate(record.people)
            ),
        )
