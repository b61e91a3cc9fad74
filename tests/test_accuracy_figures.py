import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from tagger.training.figures import average_precisions, share


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.booleans()), max_size=20))
def test_average_precision_agrees_with_scikit_learn_also_on_ties(rows):
    table = np.array([(2, True, True), *rows])
    scores, positive, counted = table[:, :1] / 4, table[:, 1:2] > 0, table[:, 2:] > 0
    (figure,), mean = average_precisions(scores, positive, counted)
    expected = average_precision_score(positive[counted], scores[counted])
    assert figure.value == mean.value == pytest.approx(expected)


def test_an_action_without_photos_is_left_out_of_the_mean():
    positive = np.array([[True, False], [False, False]])
    (_, absent), mean = average_precisions(np.eye(2), positive, np.ones((2, 2), bool))
    assert (str(absent), mean.value) == ("-", 1)


def test_the_interval_of_a_share_is_close_to_the_textbook_one():
    figure = share([1] * 320 + [0] * 80)
    margin = 1.96 * (0.8 * 0.2 / 400) ** 0.5
    assert figure == pytest.approx((0.8, 0.8 - margin, 0.8 + margin), abs=0.006)
