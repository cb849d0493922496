"""What differs between the kinds of run that are trained. Making a job checks all that can be checked beforehand."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from torch_geometric.data import Data

from engine.data.files import Progress
from engine.data.loading import load
from engine.data.meshes.sets import load_set
from engine.data.splits import split_warnings
from engine.models.network import Network
from engine.runs.checkpoint import save_checkpoint, snapshot_epochs
from engine.runs.matches import save_matches
from engine.training.config import RunConfig
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch, fit
from engine.training.match_scores import match_test_meshes
from engine.training.matching import fit_matcher, require_memory
from engine.training.memory import plan_memory
from engine.training.mesh_config import MeshConfig
from engine.training.scores import majority_accuracy

Note = Callable[..., object]
"""Stores its keyword arguments, which are fields of Run."""


class Job(ABC):
    checksum: str  # of the data

    @abstractmethod
    def train(self, run_id: str, on_epoch: OnEpoch, note: Note) -> Fit[Any]:
        """Train, score and store the best epoch."""


def prepare(config: RunConfig, progress: Progress | None = None) -> Job:
    return _MeshJob(config) if isinstance(config, MeshConfig) else _NodeJob(config, progress)


class _NodeJob(Job):
    def __init__(self, config: RunConfig, progress: Progress | None) -> None:
        device = choose_device(config["device"])
        plan_memory(config, data := load(config, progress), device)
        self._config, self._data, self.checksum = config, data, data.checksum

    def train(self, run_id: str, on_epoch: OnEpoch, note: Note) -> Fit[Any]:
        note(majority_accuracy=majority_accuracy(self._data), warnings=split_warnings(self._data))
        result = fit(self._config, self._data, on_epoch, _Snapshots(run_id, self._data, note))
        if result.best:
            save_checkpoint(run_id, result.network, self._data)
        return result


class _MeshJob(Job):
    def __init__(self, config: MeshConfig) -> None:
        require_memory(config, meshes := load_set(config["meshes"]))
        self._config, self._meshes, self.checksum = config, meshes, meshes.checksum

    def train(self, run_id: str, on_epoch: OnEpoch, note: Note) -> Fit[Any]:
        result = fit_matcher(self._config, self._meshes, on_epoch)
        if result.best:
            save_matches(run_id, result.network, matches := match_test_meshes(result.network, self._meshes))
            note(scores=(scores := matches.scores()))
            result.val_accuracy, result.test_accuracy = result.best.val_accuracy, scores["exact"]
        return result


class _Snapshots:
    """Stores the weights of a few epochs at once, so that a run can be examined while it trains or if it fails."""

    def __init__(self, run_id: str, data: Data, note: Note) -> None:
        self._run_id, self._data, self._note = run_id, data, note
        self._due: set[int] = set()

    def __call__(self, epoch: int, network: Network) -> None:
        if epoch == 0:
            self._due = snapshot_epochs(network)
        if epoch in self._due:
            save_checkpoint(self._run_id, network, self._data, epoch)
            self._note(snapshots=sorted(due for due in self._due if due <= epoch))
