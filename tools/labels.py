"""Labels for the actions that a set's own labels leave out. All of them are model-labelled."""

import csv
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from tagger.actions.vocabulary import vocabulary, with_implied
from tagger.training.datasets.photo import LabelledPhoto
from tools.captions import Rule, of_people, read_rules

LOOKED_AT = Path(__file__).with_name("looked_at.tsv")
FIRST_SIXTY = frozenset(list(vocabulary())[:60])
"""The actions that `everyday` came labelled for."""

_AGREEING_TO_TRAIN = 2
"""Captions that must say an action of a training photo. Rare actions' were looked at as well."""
_WITH_ANIMALS = frozenset(
    {"walking_dog", "playing_with_dog", "petting_animal", "feeding_birds", "feeding_animal"}
)
"""No caption can say these without naming an animal."""
_SELDOM_SAID = frozenset({"walking", "laughing", "holding_hands", "waving"})
"""Captions pass over these in favour of whatever else goes on."""
_ONE_AT_A_TIME = frozenset(
    [
        "playing_soccer",
        "playing_basketball",
        "playing_baseball",
        "playing_tennis",
        "playing_volleyball",
        "playing_american_football",
        "playing_rugby",
        "playing_cricket",
        "playing_badminton",
        "skateboarding",
        "roller_skating",
        "ice_skating",
        "riding_scooter",
        "snowboarding",
        "skiing",
        "sledding",
        "water_skiing",
        "surfing",
        "kayaking",
        "rafting",
        "riding_horse",
        "riding_bike",
        "riding_quad_bike",
        "riding_roller_coaster",
        "swinging",
        "sliding",
        "climbing",
        "wrestling",
        "doing_martial_arts",
    ]
)
"""Look-alikes. A photo of one is a negative of each other one that no caption says."""

_ALSO = {
    "kayaking": "rowing_boat",
    "pushing_stroller": "pushing_cart",
    "blowing_out_candles": "cutting_cake",
    "barbecuing": "cooking",
    "building_sandcastle": "playing_in_sand",
    "throwing_snowballs": "playing_in_snow",
    "building_snowman": "playing_in_snow",
    "feeding_horse": "feeding_animal",
    "feeding_birds": "feeding_animal",
}
"""A photo of the first shows the second, by the second's meaning."""
_MAY_HIDE = {
    "rowing_boat": "kayaking rafting paddleboarding",
    "ice_skating": "playing_ice_hockey",
    "playing_instrument": "playing_guitar playing_violin playing_piano playing_drums playing_cello "
    "playing_flute playing_saxophone playing_trumpet singing",
    "playing_guitar": "singing",
    "pushing_cart": "pushing_stroller shopping",
    "riding_bike": "riding_motorcycle",
    "riding_horse": "riding_in_rodeo",
    "photographing": "taking_selfie",
    "cooking": "baking barbecuing",
    "cutting_cake": "blowing_out_candles",
    "eating": "picnicking",
    "drinking": "toasting",
    "gardening": "watering_plants raking_leaves picking_fruit mowing_lawn",
    "feeding_horse": "petting_animal",
    "jumping": "jumping_into_water bouncing_on_trampoline jumping_rope dancing doing_gymnastics",
    "swimming": "snorkelling scuba_diving splashing wading jumping_into_water",
    "surfing": "paddleboarding",
    "fishing": "wading",
    "walking": "hiking",
    "walking_dog": "hiking playing_with_dog",
    "playing_frisbee": "playing_with_dog",
    "writing_on_paper": "painting",
    "hugging": "kissing holding_baby",
    "sleeping": "sunbathing",
}
"""A photo that is labelled with a broad action may show any of these."""

_SPORTS = {
    "balance_beam": ("doing_gymnastics", "doing_handstand jumping"),
    "parallel_bar": ("doing_gymnastics", "doing_handstand"),
    "pommel_horse": ("doing_gymnastics", "doing_handstand"),
    "rings": ("doing_gymnastics", "doing_handstand"),
    "uneven_bars": ("doing_gymnastics", "doing_handstand"),
    "croquet": ("playing_croquet", ""),
    "field_hockey": ("playing_field_hockey", ""),
    "football": ("playing_american_football", ""),
    "hang_gliding": ("paragliding", ""),
    "lacrosse": ("playing_lacrosse", ""),
    "olympic_wrestling": ("wrestling", ""),
    "sumo_wrestling": ("wrestling", ""),
    "skydiving": ("skydiving", ""),
    "tug_of_war": ("playing_tug_of_war", ""),
    "baton_twirling": ("", "dancing doing_gymnastics cheerleading marching_in_parade juggling"),
    "trapeze": ("", "doing_gymnastics swinging"),
    "bobsled": ("", "sledding"),
    "luge": ("", "sledding"),
}
"""What each sport in `extra/none` shows, and what is arguable. The others show no action."""


def counted_by_captions(path: Path, captions: list[str]) -> LabelledPhoto:
    """A test photo. Captions with a dog or a bird do not count, so none can show `walking_dog`."""
    counted, covers = of_people(captions), read_rules().keys() - _WITH_ANIMALS
    verdicts = {action: read_rules()[action].judge(counted) for action in covers}
    return LabelledPhoto(
        path,
        "test",
        frozenset(action for action, verdict in verdicts.items() if verdict),
        frozenset(action for action, verdict in verdicts.items() if verdict is None),
        frozenset(covers),
    )


def learnt_from_captions(path: Path, captions: list[str]) -> LabelledPhoto:
    """A training photo. Any caption of a photo with people in it can make an action arguable."""
    rules = read_rules()
    photo = LabelledPhoto(path, "train", covers=frozenset(rules))
    peopled, counted = of_people(captions, with_animals=True), of_people(captions)
    if not peopled:
        return photo
    hinted = _hinted(captions)
    shown = {
        action
        for action in hinted
        if rules[action].sayers(peopled if action in _WITH_ANIMALS else counted)
        >= _AGREEING_TO_TRAIN
    }
    if alike := shown & _ONE_AT_A_TIME:
        sayers = {action: rules[action].sayers(captions) for action in _ONE_AT_A_TIME}
        shown -= {it for it in alike if sayers[it] < max(sayers[other] for other in alike)}
        # "Ball" hints at every ball game, until captions name the one.
        hinted -= {action for action, count in sayers.items() if not count}
    return _with(photo, shown, hinted | (_SELDOM_SAID & _companions(shown)))


def with_description(photo: LabelledPhoto, about: str) -> LabelledPhoto:
    """An `everyday` photo. One short line is enough to doubt a later action, not to show it."""
    return _with(photo, (), _hinted([about]) - FIRST_SIXTY if photo.people else ())


def with_sport(photo: LabelledPhoto, sport: str) -> LabelledPhoto:
    shown, arguable = _SPORTS.get(sport, ("", ""))
    return _with(photo, shown.split(), arguable.split())


def with_hidden(photo: LabelledPhoto, labelled: frozenset[str]) -> LabelledPhoto:
    """Makes arguable what the photo's actions may hide, unless its source labels that too."""
    hidden = {it for action in photo.actions for it in _MAY_HIDE.get(action, "").split()}
    return _with(photo, (), hidden - labelled)


def as_looked_at(photo: LabelledPhoto, data: Path) -> LabelledPhoto:
    """What was seen on a contact sheet overrules every other label."""
    row = _looked_at().get(photo.path.relative_to(data).with_suffix("").as_posix())
    if row is None:
        return photo
    shown, arguable, absent = (
        frozenset(row[it].split()) for it in ("actions", "arguable", "absent")
    )
    photo = replace(
        photo,
        actions=photo.actions - arguable - absent,
        arguable=photo.arguable - absent,
        covers=None if photo.covers is None else photo.covers | absent,
    )
    return _with(photo, shown, arguable)


def was_looked_at(path: Path, data: Path) -> bool:
    return path.relative_to(data).with_suffix("").as_posix() in _looked_at()


@cache
def _looked_at() -> dict[str, dict[str, str]]:
    with LOOKED_AT.open(encoding="utf-8", newline="") as table:
        return {row["photo"]: row for row in csv.DictReader(table, delimiter="\t", restval="")}


def _hinted(captions: list[str]) -> set[str]:
    return {action for action, rule in _training_rules().items() if rule.is_hinted(captions)}


@cache
def _training_rules() -> dict[str, Rule]:
    """Hints must start a word, or follow a known first part: "street" is no hint of a tree."""
    start = r"\b(?:cell|motor|bi|tri|water|wake|snow|skate|surf|roller|base|foot|camp|bon)?"
    return {
        action: replace(
            rule, hints=tuple(re.compile(f"{start}(?:{it.pattern})", it.flags) for it in rule.hints)
        )
        for action, rule in read_rules().items()
    }


def _companions(actions: set[str]) -> set[str]:
    named = {other for action in actions for other in vocabulary()[action].goes_with}
    return named | {it.name for it in vocabulary().values() if it.goes_with & actions}


def _with(photo: LabelledPhoto, shown: Iterable[str], arguable: Iterable[str]) -> LabelledPhoto:
    actions = photo.actions | with_implied(shown)
    actions |= {_ALSO[action] for action in actions & _ALSO.keys()}
    return replace(photo, actions=actions, arguable=photo.arguable.union(arguable) - actions)
