"""Scores that stay packed behave as the dictionary that they stand for."""

import copy
import json
import pickle
from dataclasses import asdict

from hypothesis import given
from hypothesis import strategies as st

import tagger
from tagger.catalog.storage.packing import pack_scores
from tagger.catalog.storage.scores import ActionOrder, Scores
from tests.support.catalogs import make_catalog, photo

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


def test_a_program_gets_records_that_it_can_dump_copy_and_pickle():
    (record,) = tagger.query(make_catalog(photo("a.jpg", running=0.9)))
    for scores in (record.scores, record.people[0].scores, asdict(record)["scores"]):
        assert json.loads(json.dumps(scores))["running"] == 0.9
    restored = pickle.loads(pickle.dumps(record))
    assert restored == record == copy.deepcopy(record)
    assert restored.as_json() == record.as_json()
