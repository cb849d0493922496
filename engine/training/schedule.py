"""The learning rate of each step."""

import math

import torch
from torch import Tensor
from torch.optim import Optimizer

from engine.training.recipe import Recipe

PLATEAU_FACTOR, PLATEAU_PATIENCE, PLATEAU_THRESHOLD = 0.1, 10, 1e-4  # the defaults of ReduceLROnPlateau


class Schedule:
    """It scales every group's own rate. Its state follows from the validation losses, so resuming replays those."""

    def __init__(self, recipe: Recipe, optimizer: Optimizer, steps_per_epoch: int, may_record: bool = False) -> None:
        self._recipe, self._optimizer, self._steps = recipe, optimizer, steps_per_epoch
        self._is_constant = recipe.has_constant_rate
        self._rates = [] if self._is_constant else [float(group["lr"]) for group in optimizer.param_groups]
        if may_record and self._rates and recipe.takes_tensor_rate:  # recorded or not, so that both round it alike
            device = next(x for group in optimizer.param_groups for x in group["params"]).device
            for group in optimizer.param_groups:
                group["lr"] = torch.tensor(group["lr"], dtype=torch.float32, device=device)
        self._epoch = 0  # those that have ended
        self._lowest_loss, self._stalled, self._plateau_share = math.inf, 0, 1.0

    @property
    def known_epochs(self) -> float:
        """How many of the next epochs have rates that no validation loss can change any more."""
        return PLATEAU_PATIENCE - self._stalled + 1 if self._recipe.schedule == "plateau" else math.inf

    def start_step(self, number: int, ahead: int = 0) -> None:
        """Counted from 0 in each epoch. `ahead` epochs have been launched before this one, and have not yet ended."""
        if not self._is_constant:
            share = self._share(self._epoch + ahead, min(number, self._steps - 1))
            for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
                if isinstance(group["lr"], Tensor):  # in place, for a CUDA graph
                    group["lr"].fill_(rate * share)
                else:
                    group["lr"] = rate * share

    def end_epoch(self, val_loss: float) -> None:
        self._epoch += 1
        if self._recipe.schedule != "plateau" or self._epoch <= self._recipe.warmup:
            return
        if val_loss < self._lowest_loss * (1 - math.copysign(PLATEAU_THRESHOLD, self._lowest_loss)):
            self._lowest_loss, self._stalled = val_loss, 0
        elif self._stalled < PLATEAU_PATIENCE:
            self._stalled += 1
        else:
            self._stalled, self._plateau_share = 0, self._plateau_share * PLATEAU_FACTOR

    def _share(self, epoch: int, number: int) -> float:
        step = epoch * self._steps + number
        schedule, warmup, epochs = self._recipe.schedule, self._recipe.warmup, self._recipe.epochs
        rise = min((step + 1) / (warmup * self._steps), 1.0) if warmup else 1.0
        if callable(schedule):
            return min(rise, schedule(step))
        if schedule == "linear":
            return min(rise, 1 - step / (epochs * self._steps))
        if schedule == "cosine" and epoch >= warmup:
            return (1 + math.cos(math.pi * (epoch - warmup) / (epochs - warmup))) / 2
        return rise * self._plateau_share
