"""Train the shipped matcher on a pool of examples, each seen mirrored, turned and stretched anew every time."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from engine.errors import OrreryError
from engine.meshes.geometry.remeshing import random_rotation, smooth_field
from engine.meshes.geometry.surfaces import Basis
from engine.meshes.matching.examples import template
from engine.meshes.matching.matcher import SurfaceMatcher, new_matcher
from engine.meshes.matching.muon import Muon
from engine.meshes.models.spectral_surface import SpectralSurface
from engine.training.loop import run_epochs
from engine.training.recipe import Recipe
from engine.training.records import Epoch
from engine.training.resuming import Resumption
from engine.training.trainer import Objective, Outcome, Trainer

LEARNING_RATE = 0.004
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 100
EPOCH_STEPS = 500
TILTS = {20: 0.45, 60: 0.43, 180: 0.06}  # the greatest angle, and how often. The rest face backwards
SCORED_EVERY = 2  # points, since the head costs as much as two layers
TURNS = 20_000  # drawn once

Pool = dict[str, Tensor]
Report = Callable[[int, float, SurfaceMatcher], object]


class Sizes(NamedTuple):
    bodies: int
    hidden: int
    layers: int
    steps: int
    batch: int


def train_matcher(pool: Pool, sizes: Sizes, report: Report, resumption: Resumption | None = None) -> SurfaceMatcher:
    """After each epoch, `report` is given the step, the epoch's mean loss, and the matcher so far."""
    torch.manual_seed(0)
    random, device = np.random.RandomState(0), pool["labels"].device
    matcher = new_matcher(template(), sizes.hidden, sizes.layers)
    codes = matcher.head.get_parameter("vertices")  # neighbours start alike
    codes.data = 0.3 * torch.from_numpy(smooth_field(template(), codes.shape[1], random, wavelength=0.4)).float()
    objective = _MatcherObjective(nn.Sequential(matcher.network, matcher.head).to(device), pool, _turns(random), sizes)
    recipe = Recipe(
        epochs=-(-sizes.steps // EPOCH_STEPS),
        lr=LEARNING_RATE,
        optimizer=lambda _: _optimizer(matcher),
        schedule=lambda step: min((step + 1) / WARM_UP_STEPS, 1.3 * (1 - step / sizes.steps)),
        clip=1.0,
    )

    def on_epoch(epoch: Epoch) -> None:
        report(objective.done, epoch.train_loss, matcher)

    result = run_epochs(Trainer(objective, recipe), on_epoch, resumption=resumption)
    if result.interrupted:
        raise KeyboardInterrupt
    if result.status == "diverged":
        raise OrreryError(f"The loss became NaN or infinite by step {objective.done}.")
    objective.model.cpu()
    return matcher


class _MatcherObjective(Objective[nn.Sequential]):
    """Nothing is validated, so the last epoch is kept."""

    def __init__(self, model: nn.Sequential, pool: Pool, turns: Tensor, sizes: Sizes) -> None:
        self.model, self.steps_per_epoch, self.done = model, EPOCH_STEPS, 0
        self._pool, self._turns, self._sizes = pool, turns.to(pool["labels"].device), sizes

    def batches(self) -> Iterator[tuple[SpectralSurface, Tensor]]:
        for _ in range(min(self.steps_per_epoch, self._sizes.steps - self.done)):
            self.done += 1
            yield _batch(self._pool, self._turns, self._sizes.batch)

    def loss(self, batch: tuple[SpectralSurface, Tensor]) -> Outcome:
        (surface, labels), (network, head) = batch, self.model
        scored = slice(self.done % SCORED_EVERY, None, SCORED_EVERY)
        loss = cross_entropy(head(network(surface)[:, scored]).flatten(0, 1), labels[:, scored].flatten())
        return Outcome({"loss": loss.detach()}, loss)

    def state_dict(self) -> dict[str, Any]:
        return {"done": self.done}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.done = state["done"]


def _optimizer(matcher: SurfaceMatcher) -> Muon:
    """Muon for the layers' matrices, and Adam for the rest."""
    inner = list(matcher.network.layers.parameters())
    rest = [*matcher.network.encoder.parameters(), *matcher.head.parameters(), *(one for one in inner if one.ndim < 2)]
    return Muon([one for one in inner if one.ndim == 2], rest, LEARNING_RATE, WEIGHT_DECAY)


def _turns(random: np.random.RandomState) -> Tensor:
    """Most leave a body about upright, as the search for its frame will. The others teach when to distrust a frame."""
    lots = random.choice(len(TILTS) + 1, TURNS, p=[*TILTS.values(), 1 - sum(TILTS.values())])
    tilts, backwards = [*TILTS, 30], np.diag([-1, -1, 1])
    turns = [random_rotation(random, tilts[lot]) @ (backwards if lot == len(TILTS) else np.eye(3)) for lot in lots]
    return torch.from_numpy(np.stack(turns)).float()


def _batch(pool: Pool, turns: Tensor, size: int) -> tuple[SpectralSurface, Tensor]:
    def some(count: int) -> Tensor:
        return torch.randint(count, (size,), device=turns.device)

    chosen, is_mirrored = some(len(pool["labels"])), some(2)
    drawn, signs = {name: part[chosen] for name, part in pool.items()}, (1 - 2 * is_mirrored)[:, None, None]
    tangent, left = drawn["gradients"].unbind(1)
    basis = Basis(drawn["values"], drawn["functions"], torch.stack([tangent, signs * left]), drawn["analysis"])
    points, normals = (
        torch.cat([signs * one[..., :1], one[..., 1:]], -1) for one in (drawn["points"], drawn["normals"])
    )
    points = points * (1 + 0.05 * torch.randn_like(points[:, :1])) + 0.015 * torch.randn_like(points[:, :1])
    normals = normalize(normals + 0.08 * torch.randn_like(normals), dim=-1)
    invariants = drawn["invariants"] + 0.06 * torch.randn_like(drawn["invariants"][:, :1])
    surface = SpectralSurface(basis, torch.ones_like(points[..., 0]) / points.shape[1], points, normals, invariants)
    labels = torch.where(is_mirrored[:, None] == 1, drawn["labels"][:, 1], drawn["labels"][:, 0])
    return surface.turned(turns[some(len(turns))]), labels
