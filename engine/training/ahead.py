"""Launch several epochs without waiting for the device, and go back to any of them.

The device keeps a copy of the state that each epoch left. So the loop judges them afterwards, just as it would have one
by one, and the best weights never leave the device.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NamedTuple

import torch
from torch import Tensor

from engine.training.generators import generator_states, set_generator_states
from engine.training.trainer import Scores, Trainer
from engine.training.turns import SHARING, Turns

FETCH_EVERY_SECONDS = 0.2
MOST_EPOCHS = 100  # between two fetches
MOST_BYTES = 256e6  # of a run's copies together


class _Copy(NamedTuple):
    packed: list[Tensor]
    generators: dict[str, Any]


class Stretch:
    """The epochs between two fetches. There is only one, with no copy, unless the trainer's epochs are replayed."""

    def __init__(self, trainer: Trainer[Any]) -> None:
        self._trainer, self._device = trainer, trainer.device
        self.seconds = 0.0  # for each epoch of the latest: this run's share, if others overlapped with it
        self._tensors: list[list[Tensor]] = []  # those that an epoch may change, by type and device
        self._copies: list[_Copy] = []  # after each of its epochs but the last

    def room(self) -> int:
        """How many epochs the next may have."""
        # A callback may change what a model reads, and the very next epoch must see that.
        if not (self._trainer.is_replaying and getattr(self._trainer.model, "is_self_contained", False)):
            return 1
        if not self._tensors:
            kinds = defaultdict(list)
            for tensor in self._trainer.tensors():
                kinds[tensor.dtype, tensor.device].append(tensor)
            self._tensors = list(kinds.values())
        size = sum(tensor.nbytes for kind in self._tensors for tensor in kind)
        limits = MOST_EPOCHS, MOST_BYTES / size, FETCH_EVERY_SECONDS / max(self.seconds * SHARING.get(), 1e-9)
        return max(int(min(*limits, self._trainer.schedule.known_epochs)), 1)

    def train(self, epochs: int) -> Turns[list[tuple[Scores, Scores]]]:
        """It gives each epoch's training and validation scores. Other runs may take their turns meanwhile."""
        trainer, start = self._trainer, perf_counter()
        self._copies = []
        if not trainer.is_replaying:
            scores = [trainer.epoch()]
            self.seconds = perf_counter() - start
            yield
            return scores
        launched = []
        for ahead in range(epochs):
            launched.append(trainer.launch(ahead))
            if ahead < epochs - 1:
                self._copies.append(self._copy())
            yield
        table = torch.stack(launched)
        while table.is_cuda and not torch.cuda.current_stream(self._device).query():
            yield
        rows, self.seconds = table.tolist(), (perf_counter() - start) / epochs / SHARING.get()
        return [trainer.end_epoch(row) for row in rows]

    def go_back(self, index: int) -> None:
        """Put the model, its optimiser and the random generators as that epoch of the latest stretch left them."""
        if index < len(self._copies):
            self._restore(self._copies[index])

    @contextmanager
    def back_at(self, index: int) -> Iterator[None]:
        now = self._copy()
        self.go_back(index)
        yield
        self._restore(now)

    def _copy(self) -> _Copy:
        packed = [torch.cat([tensor.reshape(-1) for tensor in kind]) for kind in self._tensors]
        return _Copy(packed, generator_states(self._device))

    def _restore(self, copy: _Copy) -> None:
        for kind, packed in zip(self._tensors, copy.packed, strict=True):
            for tensor, values in zip(kind, packed.split([each.numel() for each in kind]), strict=True):
                tensor.copy_(values.view_as(tensor))
        set_generator_states(copy.generators, self._device)
