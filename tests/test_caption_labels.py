"""The labels that the shipped weights get from captions and from contact sheets."""

from pathlib import Path

import pytest

from tagger.actions.vocabulary import vocabulary
from tools import labels
from tools.captions import read_rules

PHOTO = Path("photo.avif")
QUERIES = Path(__file__).parent.parent / "tools" / "queries.tsv"


def five(*captions):
    return [*captions, *["A boy outdoors."] * (5 - len(captions))]


def test_every_action_has_a_rule_and_the_sheets_name_no_other():
    assert read_rules().keys() == vocabulary().keys()
    for line in labels.LOOKED_AT.read_text().splitlines()[1:]:
        assert set(line.split()[1:]) <= vocabulary().keys(), line


@pytest.mark.parametrize(
    ("captions", "tested", "trained"),
    [
        (["A boy jumps."] * 3, True, True),
        (["A boy jumps."] * 2, None, True),
        (["A boy in the air."], None, None),
        ([], False, False),
        (["A dog jumps."] * 5, False, False),
        (["A dog jumps at a boy."] * 5, False, None),
    ],
)
def test_how_many_captions_it_takes_to_show_an_action(captions, tested, trained):
    assert labels.counted_by_captions(PHOTO, five(*captions)).shows("jumping") is tested
    assert labels.learnt_from_captions(PHOTO, five(*captions)).shows("jumping") is trained


def test_a_combination_is_said_by_one_caption_and_hinted_by_all_together():
    rule = read_rules(QUERIES)["dog in the snow"]
    assert rule.judge(five(*["A dog in deep snow."] * 3)) is True
    assert rule.judge(["A dog.", "A dog.", "A dog.", "Snow.", "Snow."]) is None
    assert rule.judge(["A dog on grass."] * 5) is False


def test_a_look_alike_that_no_caption_says_is_a_negative_to_train_on():
    photo = labels.learnt_from_captions(PHOTO, ["A boy on a skateboard in the street."] * 5)
    shown = [photo.shows(it) for it in ("skateboarding", "roller_skating", "climbing_tree")]
    assert shown == [True, False, False]
