"""How far the nodes' directions differ, within each connected component."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.utils import to_scipy_sparse_matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_NODES = 20_000


def links_of(data: Data) -> "csr_array":
    from scipy.sparse import csr_array  # late, so that a run can be trained and stored without SciPy

    return csr_array(to_scipy_sparse_matrix(data.edge_index, num_nodes=data.num_nodes))


class Spread:
    """The mean of 1 − cos between two nodes of one component. Smoothing takes it to 0 however many there are.

    A graph without edges counts as one component.
    """

    def __init__(self, data: Data) -> None:
        from scipy.sparse.csgraph import connected_components

        parts = torch.from_numpy(connected_components(links_of(data), directed=False)[1]).long()
        self._nodes = torch.randperm(len(parts), generator=torch.Generator().manual_seed(0))[:MAX_NODES].sort().values
        self._parts = parts[self._nodes].unique(return_inverse=True)[1] * bool(data.num_edges)

    def __call__(self, state: Tensor) -> float | None:
        """Zero vectors have no direction, and are left out. A single channel has none either."""
        x = state.detach().index_select(0, self._nodes.to(state.device))
        sizes = x.abs().amax(dim=1)
        if x.shape[1] < 2 or not sizes.isfinite().all():
            return None
        x, parts = normalize(x[sizes > 0] / sizes[sizes > 0, None]), self._parts.to(x.device)[sizes > 0]
        counts = parts.bincount()
        if not (paired := counts[parts] > 1).any():
            return None
        means = x.new_zeros(len(counts), x.shape[1]).index_add(0, parts, x) / counts.clamp_min(1)[:, None]
        return float((x - means[parts]).square().sum(dim=1)[paired].mean())
