"""What training reports. Importing this loads no numerical library."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from engine.training.metrics import metric_named

Status = Literal["queued", "running", "finished", "stopped", "diverged", "failed"]

ROW = ("epoch", "train_loss", "train_accuracy", "val_loss", "val_accuracy", "seconds", "train_score", "val_score")


@dataclass(frozen=True)
class Epoch(Sequence[Any]):
    """One point of the curves, counted from 1. It unpacks into its first six fields.

    `train_score` and `val_score` are in the run's `metric`. What was not measured is NaN, such as the accuracies of a
    regression. The training scores come from the training step itself, with its dropout and masked labels.
    For an `on_epoch` callback, `config` holds the settings of the run that the epoch belongs to.
    """

    _fields: ClassVar = ROW[:6]  # as a named tuple has, so that pandas names the columns

    epoch: int
    train_loss: float = math.nan
    train_accuracy: float = math.nan
    val_loss: float = math.nan
    val_accuracy: float = math.nan
    seconds: float = 0.0
    train_score: float = math.nan
    val_score: float = math.nan
    metric: str = "accuracy"
    config: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        for part in ("train", "val"):
            if self.metric == "accuracy" and math.isnan(getattr(self, f"{part}_score")):
                object.__setattr__(self, f"{part}_score", getattr(self, f"{part}_accuracy"))

    @classmethod
    def of(cls, epoch: int, metric: str, train: Mapping[str, float], val: Mapping[str, float], seconds: float) -> Self:
        """From scores by name: "loss", the metric's and "accuracy". Any may be missing."""
        named = {
            f"{part}_{kind}": scores.get(name, math.nan)
            for part, scores in (("train", train), ("val", val))
            for kind, name in (("loss", "loss"), ("accuracy", "accuracy"), ("score", metric))
        }
        return cls(epoch, seconds=seconds, metric=metric, config=None, **named)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.row[:6])

    def __len__(self) -> int:
        return 6

    def __getitem__(self, index: int | slice) -> Any:
        return self.row[:6][index]

    def _replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*ROW, "metric", "config")}

    def without(self, names: Collection[str]) -> Self:
        """With NaN for these attributes."""
        vars(copied := copy(self)).update({name: math.nan for name in ROW if name in names})
        return copied

    @property
    def row(self) -> tuple[Any, ...]:
        """Its numbers, from which `Epoch(*row, metric=metric)` is the epoch again."""
        return tuple(getattr(self, name) for name in ROW)


def stored_row(epoch: Epoch) -> list[float | None]:
    """SQLite and JSON have no NaN."""
    return [value if math.isfinite(value) else None for value in epoch.row]


def restored_epoch(row: Iterable[Any], metric: str) -> Epoch:
    number, *values = row
    named = {name: math.nan if x is None else float(x) for name, x in zip(ROW[1:], values, strict=True)}
    return Epoch(int(number), metric=metric, config=None, **named)


def merit(epoch: Epoch) -> tuple[float, float]:
    """The best epoch is the first with the highest: by its metric's direction, and then by its validation loss."""
    score, loss = metric_named(epoch.metric).oriented(epoch.val_score), epoch.val_loss
    return -math.inf if math.isnan(score) else score, -math.inf if math.isnan(loss) else -loss
