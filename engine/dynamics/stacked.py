"""Steps that are quicker when they know of the whole stack."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor

from engine.dynamics.backend import Step


class StackedStep(ABC):
    """A backend's `Step` may be one."""

    @abstractmethod
    def announce(self, kernels: Tensor) -> Sequence[Tensor]:
        """Take every layer's K, [layers, channels, channels], and give the tensors to call it with, in that order."""

    @abstractmethod
    def __call__(self, u: Tensor, previous: Tensor, kernel: Tensor, steering: Tensor | None = None) -> Tensor:
        """Does what Scheme.step does, with any K."""


def announced(step: Step, kernels: Tensor) -> Sequence[Tensor]:
    """Each layer's K, for any backend's step."""
    return step.announce(kernels) if isinstance(step, StackedStep) else kernels.unbind()
