"""Train a network for dense correspondence, in the same loop as any other."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine.meshes.correspondence.examples import Examples, Key, make_example, training_keys, validation_keys
from engine.meshes.correspondence.scores import rows_at_once
from engine.meshes.files.sets import MeshSet
from engine.meshes.geometry.labels import UNKNOWN
from engine.meshes.geometry.remeshing import random_rotation
from engine.meshes.models.mesh_network import MeshNetwork, some_of
from engine.meshes.models.registry import build_mesh_network
from engine.options import Settings
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch, run_epochs, training_on
from engine.training.recipe import Recipe
from engine.training.resuming import Resumption, as_plain
from engine.training.trainer import Objective, Outcome, Trainer

VALIDATION_VERTICES = 1500  # of each mesh, the same in every epoch


def fit_matcher(
    config: Settings,
    meshes: MeshSet,
    on_epoch: OnEpoch | None = None,
    examples: Examples | None = None,
    resumption: Resumption | None = None,
) -> Fit[MeshNetwork]:
    """This never reads a test mesh."""
    with training_on(device := choose_device(config["device"])):
        torch.manual_seed(config["seed"])
        network = build_mesh_network(config, meshes.template, device)
        return run_epochs(mesh_trainer(config, network, meshes, examples), on_epoch, resumption=resumption)


def mesh_trainer(
    config: Settings, network: MeshNetwork, meshes: MeshSet, examples: Examples | None = None
) -> Trainer[MeshNetwork]:
    objective = MeshObjective(
        network,
        examples or partial(make_example, meshes),
        training_keys(meshes, config["augment"]),
        validation_keys(meshes, config["augment"]),
        samples=config["samples"],
        turn=config.get("turn", 0),
        seed=config["seed"],
    )
    return Trainer(objective, Recipe.of(config))


class _Labelled(NamedTuple):
    inputs: Any
    labels: Tensor  # of each row
    rows: Tensor  # those whose label is known


class MeshObjective(Objective[MeshNetwork]):
    """A batch is one copy of one training mesh. No step waits for the device, so that several runs can share a GPU."""

    def __init__(
        self,
        model: MeshNetwork,
        examples: Examples,
        training: list[list[Key]],
        validation: list[Key],
        *,
        samples: int,
        turn: int,
        seed: int,
    ) -> None:
        def labelled(key: Key) -> _Labelled:
            prepared, labels = examples(key)
            reading = model.read(prepared)
            own = torch.from_numpy(labels[reading.vertices])
            return _Labelled(reading.inputs, own.to(model.device), (own != UNKNOWN).nonzero()[:, 0].to(model.device))

        self.model, self.steps_per_epoch = model, len(training)
        self._samples, self._turn, self._random = samples, turn, np.random.RandomState(seed)
        self.training = [list(map(labelled, keys)) for keys in training]
        self.validation = [
            each._replace(rows=some_of(each.rows, VALIDATION_VERTICES)) for each in map(labelled, validation)
        ]

    def batches(self) -> Iterator[_Labelled]:
        numbers = torch.randperm(len(self.training)).tolist()
        rotations = np.stack([random_rotation(self._random, self._turn) for _ in numbers]).astype(np.float32)
        for number, rotation in zip(numbers, torch.from_numpy(rotations).to(self.model.device), strict=True):
            copies = self.training[number]
            copy = copies[self._random.randint(len(copies))]
            yield copy._replace(inputs=copy.inputs.turned(rotation)) if self._turn else copy

    def loss(self, batch: _Labelled) -> Outcome:
        states, rows = self.model.sampled_states(batch.inputs, batch.rows, self._samples)
        return self._outcome(states, batch.labels[rows])

    def validate(self) -> Iterator[Outcome]:
        for inputs, labels, rows in self.validation:
            yield self._outcome(self.model.states(inputs).index_select(0, rows), labels[rows])

    def state_dict(self) -> dict[str, Any]:
        return {"random": as_plain(self._random.get_state())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._random.set_state(state["random"])

    def _outcome(self, states: Tensor, all_labels: Tensor) -> Outcome:
        """The logits are too many to hold, so the head runs forward and backward on a few rows at a time."""
        size, count = rows_at_once(states.device), (all_labels != UNKNOWN).sum().clamp_min(1)
        parts, sums = [part.detach().requires_grad_() for part in states.split(size)], states.new_zeros(2)
        for part, labels in zip(parts, all_labels.split(size), strict=True):
            loss = self.model.summed_loss(logits := self.model.head(part), labels) / count
            if loss.requires_grad:
                loss.backward()
            with torch.no_grad():  # several times as fast as argmax
                is_best = logits.gather(1, labels.clamp_min(0)[:, None])[:, 0] >= logits.amax(dim=1)
                sums += torch.stack([loss, (is_best & (labels != UNKNOWN)).sum() / count])
        scores = {"loss": sums[0], "accuracy": sums[1]}
        if not states.requires_grad:
            return Outcome(scores)
        linear = (states * torch.cat([part.grad for part in parts])).sum()  # it has the loss's gradient
        return Outcome(scores, linear - linear.detach() + sums[0])
