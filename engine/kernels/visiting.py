"""The order in which a kernel visits the nodes. Its results keep the nodes' own numbers."""

import torch
from torch import Tensor

from engine.kernels.arguments import Indices
from engine.kernels.launch import Kernel
from engine.kernels.rows import Rows

CACHED_NODES = 32_768  # with no more than these, a layer's states stay in the cache in any order
ROUNDS = 8


def visiting_order(rows: Rows) -> Tensor:
    """Community by community, so that a neighbour's row is likely to be in the cache still."""
    label, votes = torch.arange(len(rows.starts) - 1, dtype=torch.int32), torch.zeros_like(rows.starts)
    for _ in range(ROUNDS if len(label) > CACHED_NODES else 0):
        _propagate_labels(1, 1, rows, label, votes)
    return label.argsort(stable=True)


@Kernel
def _propagate_labels(first: int, last: int, rows: Rows, label: Indices, votes: Indices) -> None:
    """Each node in turn takes its neighbours' commonest label, on one thread. `votes` is zero before and after."""
    for i in range(len(label)):
        neighbours, most = rows.columns[rows.starts[i] : rows.starts[i + 1]], 0
        for j in neighbours:
            votes[label[j]] += 1
            if votes[label[j]] > most:
                label[i], most = label[j], votes[label[j]]
        for j in neighbours:
            votes[label[j]] = 0
