"""Train a node classifier, score it, and keep some of its epochs."""

from functools import partial
from typing import Any

import numpy as np
from torch_geometric.data import Data

from engine.data.graphs import own_graph
from engine.data.imbalance import imbalance_note
from engine.data.splits import require_labels, split_warnings
from engine.models.network import Classifier
from engine.tasks.arrays import split_of, weights_of
from engine.tasks.job import Job, RunWriter
from engine.tasks.nodes import checkpoint
from engine.tasks.nodes.rewired import changes_for, is_rewired, rewired
from engine.tasks.nodes.scores import majority_scores, require_scorable
from engine.tasks.nodes.task import CHANGES
from engine.tasks.nodes.trainer import require_trainable
from engine.tasks.nodes.training import fit
from engine.training.config import RunConfig
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch
from engine.training.memory import plan_memory
from engine.training.recipe import Recipe


class NodeJob(Job):
    def __init__(self, config: RunConfig, data: Data) -> None:
        require_labels(data, config["dataset"])
        require_scorable(config["metric"], data)
        self.config, self.checksum, self.warnings = config, data.checksum, split_warnings(data)
        require_trainable(recipe := Recipe.of(config), config.get("consistency", 0.0), data)
        self.warnings += recipe.warnings()
        self.data = rewired(config, data)
        plan_memory(config, self.data, choose_device(config["device"]))
        if config["metric"] == "accuracy" and "node_ids" in data:
            self.warnings += filter(None, [imbalance_note(data.y.numpy(), data.class_names)])
        self._due: set[int] = set()
        self._kept: set[int] = set()

    def train(self, on_epoch: OnEpoch | None, writer: RunWriter) -> Fit[Any]:
        writer.record(**majority_scores(self.config["metric"], self.data), warnings=self.warnings)
        if is_rewired(self.config):  # on another machine, rounding could choose other edges
            writer.save(CHANGES, changes_for(self.config, own_graph(self.data))._asdict())
        self._kept = set(writer.resumption.snapshots if writer.resumption else ())
        on_weights = partial(self._snapshot, writer) if writer.wants_snapshots else None
        result = fit(self.config, self.data, on_epoch, on_weights, writer.resumption)
        if result.best:
            self.save(writer, None, result.network)
        return result

    def save(self, writer: RunWriter, epoch: int | None, network: Classifier) -> None:
        """What the views need of one epoch. None is the best."""
        rewiring = {"rewired": np.array(self.data.checksum)} if is_rewired(self.config) else {}
        writer.save(checkpoint.file_name(epoch), weights_of(network) | split_of(self.data) | rewiring)

    def allowed_snapshots(self, network: Classifier) -> float:
        return checkpoint.SNAPSHOT_BYTES / sum(value.nbytes for value in network.state_dict().values())

    def _snapshot(self, writer: RunWriter, epoch: int, network: Classifier) -> None:
        """Each is stored at once, so that a run can be examined while it trains or if it fails."""
        if epoch == 0:
            self._due = checkpoint.snapshot_epochs(self.config["epochs"], self.allowed_snapshots(network))
        if epoch in self._due:
            self.save(writer, epoch, network)
            self._kept.add(epoch)
            writer.record(snapshots=sorted(self._kept))
