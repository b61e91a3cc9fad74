"""Keeps what was learnt in step with the verdicts, the examples, the library and the networks."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, func, select

from tagger.actions.learner import Classifier, Kept, built_in_phrase, log_odds
from tagger.actions.phrases import embed_phrase
from tagger.actions.vocabulary import with_implied
from tagger.catalog.database import Catalog
from tagger.catalog.storage.tables import files, pictures
from tagger.catalog.tags import taught, unlabelled
from tagger.catalog.tags.taught import Example, TaughtAction
from tagger.catalog.tags.thresholds import TAUGHT_THRESHOLD, TagCondition, TagRules, load_rules
from tagger.teaching.examples import ExampleReader
from tagger.teaching.learning import learn, store_scores
from tagger.teaching.tagging import broader_tag
from tagger.vision.embeddings import Floats

OUTGROWN = 1.2

_IsDue = Callable[[Connection, TagRules, TaughtAction], bool]


@dataclass(frozen=True, slots=True)
class Reach:
    """How many files gained or lost an action's tag, besides those that were judged."""

    gained: int = 0
    lost: int = 0


def learn_from_verdicts(catalog: Catalog, action: str, judged: Collection[int] = ()) -> Reach:
    """Learns the action again, and those that are kinds of it.

    judged: pictures whose verdicts may just have been withdrawn. They are not counted either.
    """

    def is_due(_: Connection, __: TagRules, it: TaughtAction) -> bool:
        is_kind = it.built_in and action in with_implied([it.name])
        return it.name == action or is_kind or it.within in with_implied([action])

    with catalog.read() as connection:
        # A watcher may add pictures meanwhile.
        last = connection.scalar(select(func.max(pictures.c.id))) or 0
        before = _tagged_files(connection, catalog, action, last)
    if not _learn_again(ExampleReader(catalog), is_due):
        return Reach()
    with catalog.read() as connection:
        after = _tagged_files(connection, catalog, action, last)
        apart = {*judged, *taught.pictures_with_verdicts(connection, action)}
    gained, lost = (
        sum(now[it] not in apart for it in now.keys() - then.keys())
        for now, then in ((after, before), (before, after))
    )
    return Reach(gained, lost)


def learn_from_new_pictures(catalog: Catalog) -> None:
    """Learns again what was learnt from a smaller library, or from other verdicts than today's."""
    sizes: dict[str | None, int] = {}

    def is_due(connection: Connection, rules: TagRules, it: TaughtAction) -> bool:
        if it.within not in sizes:
            sizes[it.within] = len(unlabelled.embedded_pictures(connection, broader_tag(rules, it)))
        judged = taught.checksum(taught.judged_pictures(connection, it))
        return sizes[it.within] > OUTGROWN * it.library_size or judged != it.judged

    _learn_again(ExampleReader(catalog), is_due)


def upgrade_actions(catalog: Catalog, report: Callable[[str], None], weights: Path | None) -> None:
    """Learns again what an earlier version learnt."""
    _learn_again(ExampleReader(catalog, report, weights), lambda _, __, it: not it.is_current)


def learn_action(
    reader: ExampleReader,
    action: TaughtAction,
    earlier: TaughtAction | None,
    added: Sequence[Example] = (),
) -> list[Example] | None:
    """Returns its earlier examples, or None if another process has changed it meanwhile."""
    catalog = reader.catalog
    with catalog.read() as connection:
        stored = taught.load_examples(connection, action.name)
    if earlier and not earlier.has_current_examples:
        added = [*map(reader.analysed_again, stored), *added]
    examples = list({it.identity: it for it in (*stored, *added)}.values())
    phrase = _phrase_embedding(reader, action, earlier)
    with catalog.read() as connection:
        rules, learnt = load_rules(connection, catalog.settings), None
        if examples or not action.built_in or taught.judged_pictures(connection, action):
            kept = _kept(connection, rules, action, earlier)
            learnt = learn(connection, rules, action, phrase, examples, kept)
    with catalog.write(durable=True) as connection:
        if taught.load_learnt(connection, action.name).get(action.name) != earlier:
            return None
        if learnt:
            taught.store_taught(connection, learnt.action, added)
            store_scores(connection, load_rules(connection, catalog.settings), learnt)
        else:
            taught.remove_correction(connection, action.name)
    return stored


def _learn_again(reader: ExampleReader, is_due: _IsDue) -> set[str]:
    """Returns the names of those that were learnt."""
    catalog, changed = reader.catalog, set[str]()
    with catalog.read() as connection:
        rules = load_rules(connection, catalog.settings)
        judged = taught.judged_actions(connection)
        built_in = [it for it in sorted(rules.known - rules.taught) if judged & with_implied([it])]
        names = dict.fromkeys([*built_in, *taught.load_learnt(connection)])
    for name in names:
        while name not in changed:
            with catalog.read() as connection:
                earlier = taught.load_learnt(connection, name).get(name)
                action = earlier or taught.correction_of(name)
                is_new = name in built_in and not earlier
                if not (earlier or (is_new and taught.judged_pictures(connection, action))):
                    break
                if not (action.within in changed or is_due(connection, rules, action)):
                    break
            if learn_action(reader, action, earlier) is not None:
                changed.add(name)
    return changed


def _phrase_embedding(
    reader: ExampleReader, action: TaughtAction, earlier: TaughtAction | None
) -> Floats | None:
    """A verdict need not load the text network."""
    if action.built_in:
        return built_in_phrase(action.name)
    if earlier and earlier.is_current and earlier.phrase == action.phrase:
        return Classifier.from_bytes(earlier.classifier).phrase
    return embed_phrase(action.phrase, reader.weights, reader.report)


def _kept(
    connection: Connection, rules: TagRules, action: TaughtAction, earlier: TaughtAction | None
) -> Kept:
    """What an earlier version found stays found, until the action is given other words."""
    if action.built_in or not earlier or earlier.phrase != action.phrase:
        return Kept()
    if earlier.is_current:
        return Classifier.from_bytes(earlier.classifier).kept
    least = min(rules.threshold(action.name), TAUGHT_THRESHOLD)
    # An example is tagged for being one, and must lose the tag when it is taken out.
    examples = taught.examples_in_library(connection, action.name)
    scores = taught.stored_scores(connection, action.name).items()
    found = {id_: float(log_odds(it)) for id_, it in scores if it >= least and id_ not in examples}
    return Kept(found, time.time_ns())


def _tagged_files(
    connection: Connection, catalog: Catalog, action: str, last: int
) -> dict[int, int]:
    """Each one's picture, up to the picture whose id is `last`."""
    tag = TagCondition(load_rules(connection, catalog.settings), [action])
    found = select(files.c.id, files.c.picture_id).where(
        tag.carried_by(files.c.picture_id), files.c.picture_id <= last, ~files.c.missing
    )
    return {row.id: row.picture_id for row in connection.execute(found)}
