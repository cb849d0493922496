"""Record a function's CUDA kernels once, and then launch them all with one call."""

from collections.abc import Callable

import torch
from torch import Tensor

EAGER_CALLS = 3  # they compile the kernels and create Adam's state, neither of which may happen in a recording


class CUDAGraphStep:
    """Each call has the effect of one call of `work`, which must never wait for the device or change a shape."""

    def __init__(self, work: Callable[[], Tensor], device: torch.device) -> None:
        self._work, self._device = work, device
        self._stream = torch.cuda.Stream(device)  # the default stream cannot be recorded
        self._graph = torch.cuda.CUDAGraph()
        self._calls = 0

    def __call__(self) -> Tensor:
        self._calls += 1
        with torch.cuda.device(self._device):
            if self._calls <= EAGER_CALLS:
                return self._eagerly()
            if self._calls == EAGER_CALLS + 1:
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._result = self._work()
            self._graph.replay()
            return self._result.clone()

    def _eagerly(self) -> Tensor:
        usual = torch.cuda.current_stream()
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            result = self._work()
        usual.wait_stream(self._stream)
        result.record_stream(usual)
        return result
