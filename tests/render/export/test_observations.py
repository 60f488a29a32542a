"""Observations have named fields, and a file has them as one list of numbers."""

import pytest

from tensortrace.lineage.events import Alert
from tensortrace.lineage.file.format import from_document, to_document
from tensortrace.lineage.history import History
from tensortrace.lineage.observations import Observation, What


def document_with(*seen):
    return to_document(History({}, alerts=[Alert("not-learning", 0, seen=seen)]))


@pytest.mark.parametrize(
    ("observation", "numbers"),
    [
        (Observation(What.FIRST_AT, count=7, index=(2, 3)), [7, 2, 3]),
        (Observation(What.COLUMNS, index=(0, 4)), [0, 4]),
        (Observation(What.TOTAL, count=20, size=4096, nodes=9), [20, 4096, 9]),
        (Observation(What.GRADIENTS, size=4096, count=2), [4096, 2]),
        (Observation(What.WEIGHT, is_new=True), [1]),
        (Observation(What.WEIGHT), [0]),
    ],
)
def test_numbers_keep_their_order_in_a_file(observation, numbers):
    document = document_with(observation)
    assert document["alerts"][0]["seen"] == [{"what": observation.what.value, "numbers": numbers}]
    assert from_document(document).alerts[0].seen == (observation,)


def test_an_unknown_kind_and_missing_numbers_do_not_keep_a_file_from_opening():
    document = document_with()
    document["alerts"][0]["seen"] = [{"what": "not invented yet"}, {"what": "total", "numbers": [3]}]
    assert from_document(document).alerts[0].seen == (Observation(What.TOTAL, count=3),)


def test_a_detail_of_weights_that_do_not_learn_is_read_as_what_was_seen():
    document = document_with()
    document["alerts"][0]["detail"] = "left out"
    assert [each.what for each in from_document(document).alerts[0].seen] == [
        What.NOT_HELD,
        What.BESIDE_TRAINED,
    ]
