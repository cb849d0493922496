"""What each feature of an imported graph was made from, so that another graph can be put in the same terms."""

import json
from collections.abc import Sequence
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np

from engine.data.imported import about, damaged, graph_path
from engine.data.npz import NPZ_ERRORS

FEATURES = "features.json"  # in the graph's file. Its list is empty if the features were made from the edges


class Feature(NamedTuple):
    """It is (the cell − mean) / spread."""

    column: str
    key: str  # the category, or the place in a list, or "" for a column of one number
    is_indicator: bool  # 1 for the nodes whose cell names the key
    mean: float = 0.0
    spread: float = 1.0

    @property
    def identity(self) -> tuple[str, str, bool]:
        return self.column, self.key, self.is_indicator


def stated_features(name: str) -> list[Feature] | None:
    """None for a graph that was imported before these were kept."""
    try:
        with ZipFile(graph_path(name)) as archive:
            if FEATURES not in archive.namelist():
                return None
            rows = json.loads(archive.read(FEATURES))
        features = [Feature(str(a), str(b), bool(c), float(mean), float(spread)) for a, b, c, mean, spread in rows]
    except NPZ_ERRORS as error:
        raise damaged(graph_path(name)) from error
    if len(features) not in (0, about(name).features):
        raise damaged(graph_path(name))
    return features


def unscaled(x: np.ndarray, features: Sequence[Feature]) -> np.ndarray:
    """As the numbers stood in the table."""
    if not any(each.mean or each.spread != 1 for each in features):
        return x
    return x * np.array([each.spread for each in features]) + [each.mean for each in features]


def scaled(x: np.ndarray, features: Sequence[Feature]) -> np.ndarray:
    if not any(each.mean or each.spread != 1 for each in features):
        return x
    return (x - np.array([each.mean for each in features])) / [each.spread for each in features]
