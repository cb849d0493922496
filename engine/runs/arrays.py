"""The .npz files in a run's folder."""

from collections.abc import Mapping
from zipfile import BadZipFile

import numpy as np
from torch_geometric.data import Data

from engine.errors import OrreryError
from engine.home import folder, home_path, replacing


def write_arrays(run_id: str, name: str, data: Data, arrays: Mapping[str, np.ndarray]) -> None:
    """Each file also holds the run's split."""
    split = np.stack([data.train_mask, data.val_mask, data.test_mask])
    with replacing(folder("runs", run_id) / f"{name}.npz") as file:
        np.savez(file, allow_pickle=False, split=split, **arrays)


def read_arrays(run_id: str, name: str) -> dict[str, np.ndarray]:
    path = home_path() / "runs" / run_id / f"{name}.npz"
    try:
        with path.open("rb") as file, np.load(file) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise OrreryError(f"The stored arrays of run {run_id} are missing or damaged: {path}.") from error
