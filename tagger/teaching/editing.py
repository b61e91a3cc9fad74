"""Renaming and removing a taught action or its examples, and undoing these and teaching.

An undo finds its action by `taught_at`, so it follows a rename, and never reaches another action
that has since been given the same name.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.tags import taught
from tagger.catalog.tags.taught import Example, TaughtAction, as_it_is_now
from tagger.catalog.tags.thresholds import load_rules
from tagger.teaching.commands import ExampleChange, free_name, learn_from_verdicts


@dataclass(frozen=True, slots=True)
class Renaming:
    action: TaughtAction
    """Under its old name."""
    name: str
    inherited: Collection[int]
    """The times of the verdicts that a removed action had left under the new name."""


@dataclass(frozen=True, slots=True)
class Removal:
    action: TaughtAction
    examples: Sequence[Example]
    broader: TaughtAction | None
    """The taught action that it was a kind of."""
    judged: int
    """On how many pictures it has verdicts. Those are kept."""


ActionChange = ExampleChange | Renaming | Removal


def rename_action(catalog: Catalog, name: str, new_name: str) -> Renaming:
    """Its meaning, examples, verdicts and tags go with it."""
    with catalog.write(durable=True) as connection:
        action = _named(catalog, connection, name)
        new_name = free_name(load_rules(connection, catalog.settings), new_name)
        inherited = taught.verdict_times(connection, new_name)
        taught.rename_taught(connection, action.name, new_name)
    return Renaming(action, new_name, inherited)


def remove_action(catalog: Catalog, name: str) -> Removal:
    with catalog.write(durable=True) as connection:
        action = _named(catalog, connection, name)
        examples = taught.load_examples(connection, action.name)
        broader = taught.load_taught(connection).get(action.within or "")
        return Removal(action, examples, broader, _remove(connection, action))


def remove_examples(catalog: Catalog, name: str, identities: Collection[bytes]) -> ExampleChange:
    """Learns the action again without these examples or counter-examples."""
    with catalog.write(durable=True) as connection:
        action = _named(catalog, connection, name)
        stored = taught.load_examples(connection, action.name)
        if not (removed := [it for it in stored if it.identity in identities]):
            raise UsageError(f"That photo is no longer among the examples of {action.name}.")
        taught.exchange_examples(connection, action, removed, ())
    learn_from_verdicts(catalog, action.name)
    return ExampleChange(action, False, None, removed)


def undo_change(catalog: Catalog, change: ActionChange, undone: set[float]) -> None:
    """What others have changed since stays.

    `undone` collects the times of all that was undone, so that no later undo brings it back.
    """
    match change:
        case Renaming():
            _rename_back(catalog, change)
        case Removal():
            _bring_back(catalog, change)
        case ExampleChange():
            _restore_examples(catalog, change, undone)


def _rename_back(catalog: Catalog, change: Renaming) -> None:
    with catalog.write(durable=True) as connection:
        name = as_it_is_now(connection, change.action).name
        if name == change.action.name:
            return
        if name != change.name:
            raise TaggerError(f"The action {change.name} has since been renamed to {name}.")
        _require_free(connection, change.action.name)
        taught.rename_taught(connection, name, change.action.name, leaving=change.inherited)


def _bring_back(catalog: Catalog, change: Removal) -> None:
    action = replace(change.action, library_size=0)
    with catalog.write(durable=True) as connection:
        _require_free(connection, action.name)
        if change.broader:
            action = replace(action, within=as_it_is_now(connection, change.broader).name)
        taught.store_taught(connection, action, change.examples)
    learn_from_verdicts(catalog, action.name)


def _restore_examples(catalog: Catalog, change: ExampleChange, undone: set[float]) -> None:
    """An action whose teaching is undone stays for as long as it has examples from others."""
    with catalog.write(durable=True) as connection:
        action = as_it_is_now(connection, change.action)
        stored = taught.load_examples(connection, action.name)
        own = [it for it in stored if it.added == change.added]
        staying = {it.identity for it in stored if it.added != change.added}
        # An example that this change replaced, and that was taken out since, stays out.
        settled = (
            staying if change.added is None else _identities(change.removed) - _identities(own)
        )
        back = [
            it for it in change.removed if it.identity not in settled and it.added not in undone
        ]
        is_unwanted = change.is_new or action.taught_at in undone
        if is_unwanted and not (staying or back) and action.phrase == change.action.phrase:
            _remove(connection, action)
        else:
            taught.exchange_examples(connection, action, own, back)
    undone.update(filter(None, [change.added, change.is_new and action.taught_at]))
    learn_from_verdicts(catalog, action.name)


def _identities(examples: Sequence[Example]) -> set[bytes]:
    return {it.identity for it in examples}


def _remove(connection: Connection, action: TaughtAction) -> int:
    for it in taught.load_taught(connection).values():
        if it.within == action.name:
            raise UsageError(f"{it.name} was taught within {action.name}, so undo that first.")
    return taught.remove_taught(connection, action.name)


def _require_free(connection: Connection, name: str) -> None:
    if name in taught.load_taught(connection):
        raise TaggerError(f"Another action has since been named {name}.")


def _named(catalog: Catalog, connection: Connection, text: str) -> TaughtAction:
    name = load_rules(connection, catalog.settings).resolve(text)
    if not (action := taught.load_taught(connection).get(name)):
        raise UsageError(f"{name} was not taught. The settings file can switch it off.")
    return action
