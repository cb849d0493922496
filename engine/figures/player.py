"""What the trajectory player in assets/player is sent for one run."""

from base64 import b64encode
from typing import Any

import numpy as np

from engine.analysis.trajectories import Trajectories
from engine.data.sampling import ROLES
from engine.figures.style import class_colour, class_name

FULL_SCALE = 32767


def player_panel(run_id: str, title: str, run: Trajectories) -> dict[str, Any]:
    """Each layer goes as int16 within its own box, with the box beside it, so a collapsed layer keeps its detail."""
    low, high = run.plane.min(axis=1), run.plane.max(axis=1)
    centre, half = (low + high) / 2, (high - low) / 2
    unit = (run.plane - centre[:, None]) / np.where(half > 0, half, 1)[:, None]
    sample = run.sample
    return {
        "id": run_id,
        "title": title,
        "positions": _packed(np.round(unit.clip(-1, 1) * FULL_SCALE), "<i2"),
        "boxes": np.column_stack([centre, half]).tolist(),
        "edges": _packed(sample.edges, "<u4"),
        "names": run.names,
        "labels": run.labels.tolist(),
        "predicted": run.predicted.tolist(),
        "roles": sample.roles.tolist(),
        "roleNames": ROLES,
        "cns": np.flatnonzero(run.is_cn).tolist(),
        "classNames": sample.class_names,
        "classes": [
            {"label": label, "name": class_name(label, sample.class_names), "colour": class_colour(label)}
            for label in np.unique(run.labels).tolist()
        ],
        "varianceShown": run.variance_shown,
    }


def _packed(values: np.ndarray, dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()
