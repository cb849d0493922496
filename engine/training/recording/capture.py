"""All that recording an epoch asks of CUDA itself."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import torch
from torch import Tensor

from engine.training.repeatable import caught


class Capture:
    """One CUDA graph. Every call is made inside `on_stream`."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._graph: torch.cuda.CUDAGraph | None = None

    @cached_property
    def _side(self) -> torch.cuda.Stream:
        return torch.cuda.Stream(self._device)

    def on_stream(self, work: Callable[[], Tensor]) -> Tensor:
        """On the current stream, unless that is the default one, which cannot be recorded."""
        with torch.cuda.device(self._device):
            if (usual := torch.cuda.current_stream()) != torch.cuda.default_stream():
                return work()
            self._side.wait_stream(usual)
            try:
                with torch.cuda.stream(self._side):
                    result = work()
            finally:
                usual.wait_stream(self._side)
            result.record_stream(usual)
            return result

    def record(self, work: Callable[[], None]) -> None:
        """Its Python runs, and its kernels do not."""
        graph, pool, collects = torch.cuda.CUDAGraph(), torch.cuda.graph_pool_handle(), gc.isenabled()
        gc.disable()  # freeing an earlier run's graph would spoil the capture
        try:
            _drop_cublas_workspaces()
            with torch.cuda.graph(graph, pool, torch.cuda.current_stream(), capture_error_mode="thread_local"):
                work()
        except BaseException:
            self._clean_up(graph, pool)
            raise
        finally:
            if collects:
                gc.enable()
            _drop_cublas_workspaces()
        self._graph = graph

    def replay(self) -> None:
        assert self._graph
        self._graph.replay()

    def discard(self) -> None:
        torch.cuda.current_stream().synchronize()
        self._graph = None

    def generator_state(self) -> Tensor:
        return torch.cuda.get_rng_state(self._device)

    def set_generator_state(self, state: Tensor) -> None:
        torch.cuda.set_rng_state(state, self._device)

    @contextmanager
    def noting_waits(self) -> Iterator[set[str]]:
        """Afterwards the set is not empty if an operator waited for the device, which would spoil a capture."""
        with caught(".*Synchronization debug mode"), caught(".*called a synchronizing") as waits, _on_waits(1):
            yield waits

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """These waits are not noted."""
        with _on_waits(0):
            yield

    def _clean_up(self, graph: torch.cuda.CUDAGraph, pool: tuple[int, int]) -> None:
        """If CUDA itself spoilt the capture, some versions of PyTorch leave their allocator and generator in it."""
        with suppress(RuntimeError):
            graph.reset()
        with suppress(RuntimeError):  # which is raised if the allocator has left it
            torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), pool)
            torch._C._cuda_releasePool(torch.cuda.current_device(), pool)
        another = torch.cuda.graph(torch.cuda.CUDAGraph(), None, torch.cuda.current_stream(), "thread_local")
        with suppress(RuntimeError), another:  # a capture that ends well releases the generator
            torch.zeros(1, device=self._device)


def _drop_cublas_workspaces() -> None:
    """So that a graph has one in its own pool. A stream's is freed with any graph that was once recorded there."""
    getattr(torch._C, "_cuda_clearCublasWorkspaces", lambda: None)()


@contextmanager
def _on_waits(level: int) -> Iterator[None]:
    before = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode(level)
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
