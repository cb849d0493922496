"""Steps that are quicker when they know of the whole stack."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor


class StackedStep(ABC):
    """A backend's `Step` may be one."""

    @abstractmethod
    def announce(self, kernels: Tensor) -> Sequence[Tensor]:
        """Take every layer's K, [layers, channels, channels], and give the tensors to call it with, in that order."""

    @abstractmethod
    def __call__(self, u: Tensor, previous: Tensor, kernel: Tensor, steering: Tensor | None = None) -> Tensor:
        """Does what Scheme.step does, with any K."""
