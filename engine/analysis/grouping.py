"""Sort nodes into a few named groups by their target, whatever its kind, so that every view can colour them alike.

| Target | Its groups |
|---|---|
| classes | The classes |
| regression | Ranges of the first target, each with about as many nodes |
| multilabel | The commonest sets of labels or, if those cover under half of the nodes, ranges of the number of labels |
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from engine.data.spec import UNLABELLED
from engine.data.targets import TargetKind, is_labelled, target_kind

RANGES, SETS = 6, 8
ERRORS = (0.1, 0.25, 0.5, 1)  # in standard deviations of the target
MOST_TOLD = 4  # labels or targets in a text


@dataclass(frozen=True)
class Grouping:
    """Its methods take targets as a graph's `y` holds them."""

    kind: TargetKind
    outputs: Sequence[str]  # the names of the classes, labels or targets
    names: Sequence[str]  # of the groups
    limits: np.ndarray | None = None  # between the groups, if they are ranges
    sets: dict[bytes, int] = field(default_factory=dict)  # the group of each common set of labels
    deviation: float = 1.0  # of the first target

    @classmethod
    def of(cls, y: np.ndarray, outputs: Sequence[str]) -> "Grouping":
        if (kind := target_kind(y)) == "classes":
            return cls(kind, outputs, outputs)
        word = "target" if kind == "regression" else "label"  # a bare number would read as a value
        outputs = [f"{word}{f' {name}' * (len(outputs) > 1)}" if name.isdecimal() else name for name in outputs]
        if kind == "regression":
            values = y[~np.isnan(y[:, 0]), 0]
            limits = _limits(values)
            names = [f"{outputs[0]} {words}" for words in _ranges(limits)] if len(limits) else [outputs[0]]
            return cls(kind, outputs, names, limits, deviation=float(values.std()) if len(limits) else 1.0)
        present = y[is_labelled(y)] == 1
        packed, counts = np.unique(np.packbits(present, axis=1), axis=0, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:SETS]
        if 2 * counts[common].sum() < counts.sum():
            limits = _limits(sizes := present.sum(axis=1))
            ends = pairwise([sizes.min(), *limits.astype(int), sizes.max() + 1])
            names = [f"{low} to {end - 1} labels" if end > low + 1 else f"{low} of the labels" for low, end in ends]
            return cls(kind, outputs, names, limits)
        names = [_listed(np.unpackbits(row)[: len(outputs)], outputs) for row in packed[common]]
        sets = {row.tobytes(): group for group, row in enumerate(packed[common])}
        return cls(kind, outputs, [*names, "Other sets of labels"], sets=sets)

    def groups(self, y: np.ndarray) -> np.ndarray:
        """Each node's place in `names`, or UNLABELLED."""
        if self.kind == "classes":
            return y
        if self.limits is None:
            found = np.array([self.sets.get(row.tobytes(), len(self.sets)) for row in np.packbits(y == 1, axis=1)], int)
        else:
            found = np.digitize(y[:, 0] if self.kind == "regression" else (y == 1).sum(axis=1), self.limits)
        return np.where(is_labelled(y[:, :1] if self.kind == "regression" else y), found, UNLABELLED)

    def predicted(self, outputs: np.ndarray) -> np.ndarray:
        """The targets that a model's outputs stand for."""
        if self.kind == "classes":
            return np.asarray(outputs.argmax(axis=1))
        return outputs if self.kind == "regression" else (outputs > 0).astype(int)

    def errors(self, y: np.ndarray, predicted: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Groups by how wrong a prediction is, the best first: their names, and each node's place among them."""
        if self.kind == "regression":
            limits = np.unique([float(f"{share * self.deviation:.2g}") for share in ERRORS])
            names, y = [f"Error {words}" for words in _ranges(limits)], y[:, :1]
            found = np.digitize(abs(predicted[:, 0] - y[:, 0]), limits)
        elif self.kind == "multilabel":
            names = ["All labels right", "1 label wrong", "2 or more wrong"]
            found = ((predicted != y) & (y != UNLABELLED)).sum(axis=1).clip(max=2)
        else:
            names, found = ["Right", "Wrong"], predicted != y
        return names, np.where(is_labelled(y), found, UNLABELLED)

    def texts(self, y: np.ndarray) -> list[str]:
        """Each node's own target, in words."""
        return [self._text(row) if known else "No label" for row, known in zip(y, is_labelled(y), strict=True)]

    def _text(self, target: np.ndarray) -> str:
        if self.kind == "classes":
            return self.outputs[int(target)]
        if self.kind == "multilabel":
            return _listed(target, self.outputs)
        told = zip(self.outputs[:MOST_TOLD], target, strict=False)
        return ", ".join(f"{name} {'unknown' if np.isnan(value) else f'{value:.4g}'}" for name, value in told)


def _limits(values: np.ndarray) -> np.ndarray:
    """Quantiles, rounded so that a legend can state them exactly. Each starts a range."""
    if len(distinct := np.unique(values)) <= RANGES:
        limits = distinct[1:]
    else:
        limits = np.unique(np.quantile(values, np.arange(1, RANGES) / RANGES, method="higher"))
        limits = limits[limits > distinct[0]] if limits[-1] > distinct[0] else distinct[1:2]
    if not len(limits) or values.dtype.kind != "f":
        return limits
    digits = 1 - int(np.floor(np.log10(np.diff(limits, prepend=distinct[0]).min())))
    return limits.astype(float).round(digits).astype(values.dtype)


def _ranges(limits: np.ndarray) -> list[str]:
    texts = [str(limit).removesuffix(".0").replace("-", "−") for limit in limits]
    return [f"under {texts[0]}", *(f"{low} to {high}" for low, high in pairwise(texts)), f"{texts[-1]} and over"]


def _listed(labels: np.ndarray, names: Sequence[str]) -> str:
    present = [names[label] for label in np.flatnonzero(labels == 1).tolist()]
    more = f" + {len(present) - MOST_TOLD} more" * (len(present) > MOST_TOLD)
    return " + ".join(present[:MOST_TOLD]) + more or "None of the labels"
