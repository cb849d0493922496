"""What the player in assets/player is sent for one panel: points that move, or change colour, from frame to frame."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from engine.analysis.trajectories import Trajectories
from engine.data.catalogue import UNLABELLED
from engine.data.sampling import ROLES
from engine.figures.style import DIVERGING, NO_LABEL, RIGHT, WRONG, class_colour, class_name

FULL_SCALE = 32767

Panel = dict[str, Any]
Colouring = Literal["class", "prediction", "error"]


def panel(title: str, positions: np.ndarray, edges: np.ndarray, frames: int, stride: int = 1) -> Panel:
    """`positions` is [frames, points, 2], or has one frame if the points stand still.

    Each frame goes as int16 within its own box, with the box beside it, so a collapsed layer keeps its detail.
    """
    low, high = positions.min(axis=1), positions.max(axis=1)
    centre, half = (low + high) / 2, (high - low) / 2
    unit = (positions - centre[:, None]) / np.where(half > 0, half, 1)[:, None]
    return {
        "title": title,
        "depth": frames - 1,
        "stride": stride,
        "positions": _packed(np.round(unit.clip(-1, 1) * FULL_SCALE), "<i2"),
        "boxes": np.column_stack([centre, half]).tolist(),
        "edges": _packed(edges, "<u4"),
        "names": [f"Node {node}" for node in range(positions.shape[1])],
        "cns": [],
    }


def by_value(values: np.ndarray, name: str, top: float | None = None) -> Panel:
    """The entries that colour a panel by [frames, points] numbers, on a scale from −`top` to `top`."""
    return {"values": _packed(values, "<f4"), "valueName": name, "top": top, "ramp": DIVERGING}


def trajectory_panel(
    title: str,
    run: Trajectories,
    colouring: Colouring = "class",
    layout: np.ndarray | None = None,
    stride: int = 1,
) -> Panel:
    """With a `layout` of the sample's nodes, they stand there and not in feature space."""
    positions = run.plane if layout is None else np.vstack([layout, _around(len(run.names) - len(layout))])[None]
    shown = [f"showing {share:.0%} of the variance" for share in run.variance_shown]
    return panel(title, positions, run.sample.edges, len(run.plane), stride) | {
        "names": run.names,
        "details": _details(run),
        "cns": np.flatnonzero(run.is_cn).tolist(),
        "notes": shown if layout is None else None,
        "groups": _groups(run, colouring),
    }


def _groups(run: Trajectories, colouring: Colouring) -> list[dict[str, Any]]:
    labels = run.labels
    if run.predicted is not None and colouring != "class":
        predicted = np.concatenate([run.predicted, labels[len(run.predicted) :]])  # an added CN is its own class
        if colouring == "error":
            known = labels != UNLABELLED
            parts = (~known, known & (predicted == labels), known & (predicted != labels))
            return _present(("No label", "Right", "Wrong"), (NO_LABEL, RIGHT, WRONG), parts)
        labels = predicted
    found = np.unique(labels).tolist()
    names = [class_name(label, run.sample.class_names) for label in found]
    return _present(names, [class_colour(label) for label in found], [labels == label for label in found])


def _present(names: Sequence[str], colours: Sequence[str], masks: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    return [
        {"name": name, "colour": colour, "points": np.flatnonzero(mask).tolist()}
        for name, colour, mask in zip(names, colours, masks, strict=True)
        if mask.any()
    ]


def _details(run: Trajectories) -> list[str]:
    names, lines = run.sample.class_names, []
    for point, label in enumerate(run.labels.tolist()):
        parts = [class_name(label, names)]
        if point < len(run.sample.nodes):
            parts.append("Picked as a CN" if run.is_cn[point] else f"Split: {ROLES[run.sample.roles[point]]}")
            parts += [] if run.predicted is None else [f"Predicted: {names[run.predicted[point]]}"]
        lines.append("\n".join(parts))
    return lines


def _around(count: int) -> np.ndarray:
    angles = 2 * np.pi * np.arange(count) / max(count, 1)
    return 1.3 * np.column_stack([np.cos(angles), np.sin(angles)])


def _packed(values: np.ndarray, dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()
