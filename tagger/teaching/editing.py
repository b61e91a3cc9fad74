"""Renaming and removing a taught action or its examples, and undoing these and teaching.

An undo finds its action by `taught_at`, so it follows a rename, and never reaches another action
that has since been given the same name.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from tagger.actions.vocabulary import vocabulary
from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.tags import taught
from tagger.catalog.tags.taught import Example, TaughtAction, as_it_is_now
from tagger.catalog.tags.thresholds import TagRules, load_rules
from tagger.teaching.commands import ExampleChange
from tagger.teaching.names import free_name, own_name, spare_name
from tagger.teaching.relearning import learn_from_verdicts


@dataclass(frozen=True, slots=True)
class SetAside:
    """Verdicts that have left a name, since it has come to mean another action."""

    name: str
    """Teaching this name makes them count again."""
    times: Collection[int]


@dataclass(frozen=True, slots=True)
class Renaming:
    action: TaughtAction
    """Under its old name."""
    name: str
    aside: SetAside
    """The verdicts that a removed action had left under the new name."""


@dataclass(frozen=True, slots=True)
class Removal:
    action: TaughtAction
    """Of a built-in one, only the examples are removed."""
    examples: Sequence[Example]
    broader: TaughtAction | None
    """The taught action that it was a kind of."""
    aside: SetAside
    """Its verdicts, which are kept."""


ActionChange = ExampleChange | Renaming | Removal


def rename_action(catalog: Catalog, name: str, new_name: str) -> Renaming:
    """Its meaning, examples, verdicts and tags go with it, and no other action's verdicts."""
    with catalog.write(durable=True) as connection:
        rules = load_rules(connection, catalog.settings)
        action = _named(connection, rules, name)
        if action.built_in:
            raise UsageError(f"{action.name} is built in, and keeps its name.")
        new_name = free_name(rules, new_name)
        aside = _set_aside(connection, rules, new_name, taught.verdict_times(connection, new_name))
        _rename(connection, rules, action, new_name)
    learn_from_verdicts(catalog, action.name)  # for a built-in action of that name
    return Renaming(action, new_name, aside)


def remove_action(catalog: Catalog, name: str) -> Removal:
    with catalog.write(durable=True) as connection:
        rules = load_rules(connection, catalog.settings)
        action = _named(connection, rules, name)
        examples = taught.load_examples(connection, action.name)
        broader = taught.load_taught(connection).get(action.within or "")
        if action.built_in:
            taught.exchange_examples(connection, action, examples, ())
            aside = SetAside(action.name, ())
        else:
            aside = SetAside(action.name, _own_verdicts(connection, rules, action))
            if _is_built_in(rules, action.name):
                aside = _set_aside(connection, rules, action.name, aside.times)
            _remove(connection, action)
    learn_from_verdicts(catalog, action.name)  # for a built-in action of that name
    return Removal(action, examples, broader, aside)


def remove_examples(catalog: Catalog, name: str, identities: Collection[bytes]) -> ExampleChange:
    """Learns the action again without these examples or counter-examples."""
    with catalog.write(durable=True) as connection:
        action = _named(connection, load_rules(connection, catalog.settings), name)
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
        action = as_it_is_now(connection, change.action)
        if action.name == change.action.name:
            return
        if action.name != change.name:
            raise TaggerError(f"The action {change.name} has since been renamed to {action.name}.")
        _require_free(connection, change.action.name)
        _rename(connection, load_rules(connection, catalog.settings), action, change.action.name)
        _take_back(connection, change.aside, change.name)


def _bring_back(catalog: Catalog, change: Removal) -> None:
    action = replace(change.action, library_size=0)
    with catalog.write(durable=True) as connection:
        if action.built_in:
            action = as_it_is_now(connection, action)
        else:
            _require_free(connection, action.name)
            _take_back(connection, change.aside, action.name)
        if change.broader:
            action = replace(action, within=as_it_is_now(connection, change.broader).name)
        taught.exchange_examples(connection, action, (), change.examples)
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


def _rename(connection: Connection, rules: TagRules, action: TaughtAction, new_name: str) -> None:
    taught.move_verdicts(connection, _own_verdicts(connection, rules, action), new_name)
    taught.rename_taught(connection, action.name, new_name)


def _remove(connection: Connection, action: TaughtAction) -> None:
    for it in taught.load_taught(connection).values():
        if it.within == action.name:
            raise UsageError(f"{it.name} was taught within {action.name}, so undo that first.")
    taught.remove_taught(connection, action.name)


def _is_built_in(rules: TagRules, name: str) -> bool:
    """An earlier version, or a later model, can have given a taught action such a name."""
    return any(name in it for it in (vocabulary(), *rules.models.values()))


def _own_verdicts(connection: Connection, rules: TagRules, action: TaughtAction) -> set[int]:
    """Their times. Those from before it took a built-in action's name are on that action."""
    since = action.taught_at * 1e9 if _is_built_in(rules, action.name) else 0
    return {it for it in taught.verdict_times(connection, action.name) if it >= since}


def _set_aside(
    connection: Connection, rules: TagRules, name: str, times: Collection[int]
) -> SetAside:
    aside = SetAside(spare_name(name, taught.judged_actions(connection) | rules.known), times)
    taught.move_verdicts(connection, times, aside.name)
    return aside


def _take_back(connection: Connection, aside: SetAside, name: str) -> None:
    """Unless they have since been taught to count again."""
    if aside.name not in taught.load_taught(connection):
        left = taught.verdict_times(connection, aside.name).intersection(aside.times)
        taught.move_verdicts(connection, left, name)


def _require_free(connection: Connection, name: str) -> None:
    if name in taught.load_taught(connection).keys() | taught.actions_with_examples(connection):
        raise TaggerError(f"Another action has since been named {name}.")
    taught.remove_correction(connection, name)


def _named(connection: Connection, rules: TagRules, text: str) -> TaughtAction:
    name = rules.resolve(own_name(rules, text))
    if name not in rules.taught | taught.actions_with_examples(connection):
        raise UsageError(f"{name} was not taught. The settings file can switch it off.")
    return taught.load_learnt(connection, name)[name]
