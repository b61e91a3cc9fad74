"""Scores that stay packed behave as the dictionary that they stand for."""

import copy
import json

from hypothesis import given
from hypothesis import strategies as st

from tagger.catalog.storage.packing import pack_scores
from tagger.catalog.storage.scores import ActionOrder, Scores

ACTIONS = st.sampled_from(["running", "cooking", 'say "hi"', "写真", "taught"])
LEVELS = st.integers(0, 10_000).map(lambda steps: steps / 10_000)
TABLES = st.dictionaries(ACTIONS, LEVELS)


@given(TABLES, TABLES, st.lists(ACTIONS, max_size=1), LEVELS | st.just(2.0))
def test_every_reading_agrees_with_a_dictionary(stored, added, dropped, level):
    scores = Scores(ActionOrder(stored), pack_scores(stored.values())) | added
    expected = stored | added
    for action in dropped:
        assert scores.pop(action, None) == expected.pop(action, None)

    assert scores == expected == dict(scores) == copy.deepcopy(scores)
    assert json.loads(scores.as_json_text()) == expected
    assert (len(scores), bool(scores)) == (len(expected), bool(expected))
    for least in (level, *expected.values()):
        high = {it for it in expected.items() if it[1] >= least}
        assert high <= set(scores.at_least(least)) <= expected.items()
