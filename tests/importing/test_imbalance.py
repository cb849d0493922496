"""The note on very uneven classes."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from engine.data.imbalance import imbalance_note

CORA, KARATE = [351, 217, 418, 818, 426, 298, 180], [17, 17]


def note_for(sizes, unlabelled=0):
    labels = np.repeat([*range(len(sizes)), -1], [*sizes, unlabelled])
    return imbalance_note(labels, list("abcdefg"[: len(sizes)]))


@pytest.mark.parametrize(
    ("sizes", "metric"), [([20, 80], "roc_auc"), ([30, 70], "roc_auc"), ([20, 60, 20], "macro_f1")]
)
def test_the_note_names_a_metric_and_the_commonest_class_with_its_score(sizes, metric):
    labels = np.repeat(range(len(sizes)), sizes)
    score = DummyClassifier(strategy="most_frequent").fit(labels, labels).score(labels, labels)
    note = note_for(sizes, unlabelled=500)
    assert f"'b' would score {score:.1%}" in note and f"the metric {metric}" in note


@pytest.mark.parametrize("sizes", [CORA, KARATE, [31, 69], [21, 59, 20], [10], [10, 0], []])
def test_there_is_none_for_fairly_even_classes_or_fewer_than_two(sizes):
    assert note_for(sizes, unlabelled=5) is None


@pytest.mark.parametrize(("rare", "expected"), [(4, 1), (10, 0)])
def test_an_import_reports_it(take, rare, expected):
    edges = "source,target\n" + "".join(f"{node - 1},{node}\n" for node in range(1, 20))
    nodes = "id,label\n" + "".join(f"{node},{'fraud' if node < rare else 'honest'}\n" for node in range(20))
    told, _ = take(edges, nodes)
    assert sum("'honest' would score 80.0%" in note and "roc_auc" in note for note in told.notes) == expected
    assert sum("the metric" in note for note in told.notes) == expected
