"""One graph and one backend, with its workspace, for all the layers that are given the same edges."""

from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple
from weakref import WeakSet

import torch
from torch import Tensor

from engine.backends.registry import make_backend
from engine.dynamics.backend import Backend
from engine.dynamics.signed import SignedGraph
from engine.nn.edges import Edges


class Mode(NamedTuple):
    """What else two calls must have in common. Autograd refuses tensors that were made in inference mode."""

    backend: str
    dtype: torch.dtype
    device: torch.device
    inference: bool


@dataclass(frozen=True, eq=False)
class Prepared:
    edges: Edges
    mode: Mode
    signed: SignedGraph
    backend: Backend

    def serves(self, edges: Edges, mode: Mode) -> bool:
        return self.mode == mode and self.edges.equals(edges)


# Only the layers hold these, so a graph and its workspace go once no layer's latest call was on it.
_in_use: WeakSet[Prepared] = WeakSet()
_lock = Lock()


def prepare(edges: Edges, x: Tensor, backend: str, latest: Prepared | None) -> Prepared:
    """The graph for a layer whose last call was on `latest`. It is built only if no layer has it already."""
    mode = Mode(backend, x.dtype, x.device, torch.is_inference_mode_enabled())
    if latest and latest.serves(edges, mode):
        return latest
    if latest:  # the later layers still hold it, and two workspaces at once would double the peak
        latest.backend.release_memory()
    with _lock:
        others = [each for each in _in_use if each is not latest]
    if found := next((each for each in others if each.serves(edges, mode)), None):
        return found
    edges = edges.snapshot()
    chosen = make_backend(backend if len(x) else "reference", x.device, x.dtype)
    prepared = Prepared(edges, mode, edges.signed_graph(x.dtype, x.device), chosen)
    with _lock:
        _in_use.add(prepared)
    return prepared
