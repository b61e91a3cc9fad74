import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tagger.actions.actors import who_acts
from tagger.actions.matcher import matcher
from tagger.actions.phrases import embed_actions, is_about_people
from tagger.actions.picture_codes import CODE_SIZE, highest_odds, picture_codes
from tagger.actions.vocabulary import vocabulary
from tagger.base.logistic import sigmoid

ODDS = st.floats(-30, 30, width=32)


@given(arrays("f4", 1, elements=ODDS), arrays("f4", (4, 1), elements=ODDS))
def test_the_likeliest_person_gets_the_pictures_probability_and_nobody_more(shown, evidence):
    scores = who_acts(shown, evidence)[np.argsort(evidence[:, 0]), 0]
    assert scores[-1] == pytest.approx(sigmoid(shown)[0], rel=1e-4)
    assert (np.diff(scores) >= -1e-6).all()


def test_two_who_plainly_act_both_do_and_an_onlooker_does_not():
    first, second, onlooker = who_acts(np.float32([4]), np.float32([[9], [4], [-2]]))[:, 0]
    assert first > second > 0.9 > 0.2 > onlooker


def test_no_match_of_any_action_is_lost_to_the_short_codes():
    pictures, phrases = matcher().pictures, embed_actions(vocabulary())
    codes = np.frombuffer(b"".join(picture_codes(pictures)), np.uint8).reshape(-1, CODE_SIZE)
    weights, biases = matcher().regressions(phrases)
    regressions = zip(weights, biases - matcher().reference_offsets.min(), strict=True)
    read = np.stack([highest_odds(*it)(codes) >= 0 for it in regressions], axis=1)
    matches = matcher().odds(phrases, pictures) >= 0
    assert matches.sum() > 500 and read[matches].all()
    assert read.mean() < 0.2


@pytest.mark.parametrize("text", ["kids", "a woman in red", "swimming", "opening presents"])
def test_people_and_what_they_do_are_told_from_things(text):
    assert is_about_people(text)


@pytest.mark.parametrize("text", ["snow", "a building", "a dog running", "birthday cake"])
def test_things_are_not_about_people(text):
    assert not is_about_people(text)
