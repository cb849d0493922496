"""Train a model on nodes, score it, and keep some of its epochs."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from torch_geometric.data import Data

from engine.data.graphs import own_graph
from engine.data.imbalance import imbalance_note
from engine.data.splits import require_labels, split_warnings
from engine.models.lookup import UserCodeError, needs_code
from engine.tasks.arrays import split_of, weights_of
from engine.tasks.job import Job, RunWriter
from engine.tasks.nodes import checkpoint, recording
from engine.tasks.nodes.recording import record_states
from engine.tasks.nodes.rewired import changes_for, is_rewired, rewired
from engine.tasks.nodes.trainer import require_trainable
from engine.tasks.nodes.training import Built, Keeper, fit_in_turns, planned_bytes, untrained_model
from engine.tasks.states import state_arrays
from engine.tasks.task import CHANGES
from engine.training.config import RunConfig
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch, training_on
from engine.training.memory import plan_memory
from engine.training.recipe import Recipe
from engine.training.scores import majority_scores, require_scorable
from engine.training.turns import Turns, alone


class NodeJob(Job):
    def __init__(self, config: RunConfig, data: Data) -> None:
        require_labels(data, config["dataset"])
        require_scorable(config["metric"], data)
        self.config, self.checksum, self.warnings = config, data.checksum, split_warnings(data)
        require_trainable(config, data)
        self.warnings += Recipe.of(config).warnings()
        self.data = rewired(config, data)
        plan_memory(config, self.data, device := choose_device(config["device"]))
        self.planned_bytes = planned_bytes(config, self.data)
        self._stores_states = needs_code(config)
        # A missing argument or a wrong shape is bad input. An error in the model's code is left to fail the run.
        with suppress(UserCodeError), training_on(device):
            untrained_model(config, self.data, device)
        if config["metric"] == "accuracy" and "node_ids" in data:
            self.warnings += filter(None, [imbalance_note(data.y.numpy(), data.class_names)])
        self._due: set[int] = set()
        self._kept: set[int] = set()

    def train(self, on_epoch: OnEpoch | None, writer: RunWriter) -> Fit[Any]:
        with training_on(choose_device(self.config["device"])):
            return alone(self.turns(on_epoch, writer))

    def turns(self, on_epoch: OnEpoch | None, writer: RunWriter) -> Turns[Fit[Any]]:
        writer.record(**majority_scores(self.config["metric"], self.data), warnings=self.warnings)
        if is_rewired(self.config):  # on another machine, rounding could choose other edges
            writer.save(CHANGES, changes_for(self.config, own_graph(self.data))._asdict())
        self._kept = set(writer.resumption.snapshots if writer.resumption else ())
        keeper = Keeper(lambda epoch: epoch in self._due, partial(self._keep, writer))
        result = yield from fit_in_turns(self.config, self.data, on_epoch, keeper, writer.resumption)
        if result.warnings:
            writer.record(warnings=self.warnings + result.warnings)
        return result

    def _keep(self, writer: RunWriter, built: Built, epoch: int | None) -> None:
        """Each snapshot is stored at once, so that a run can be examined while it trains or if it fails."""
        if epoch is not None and not writer.wants_snapshots:
            return
        files, budget = {}, checkpoint.SNAPSHOT_BYTES
        if epoch is None or not self._stores_states:
            rewiring = {"rewired": np.array(self.data.checksum)} if is_rewired(self.config) else {}
            files[checkpoint.weights_file(epoch)] = weights_of(built.model) | split_of(self.data) | rewiring
        if self._stores_states:
            (captured, warning), budget = record_states(self.config, *built, self.data), recording.SNAPSHOT_BYTES
            files[checkpoint.states_file(epoch)] = state_arrays(captured, self.data.x)
            self.warnings += [warning] if warning and warning not in self.warnings else []
            writer.record(recorded_layers=len(captured.states) - 1, warnings=self.warnings)
        if epoch == 0:
            size = sum(array.nbytes for arrays in files.values() for array in arrays.values())
            self._due = checkpoint.snapshot_epochs(self.config["epochs"], budget / size)
        if epoch is None or epoch in self._due:
            for name, arrays in files.items():
                writer.save(name, arrays)
        if epoch is not None and epoch in self._due:
            self._kept.add(epoch)
            writer.record(snapshots=sorted(self._kept))
