"""A user's own PyG graph, in Orrery's form."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from engine.data.graphs import make_graph
from engine.data.loading import with_split
from engine.data.spec import UNLABELLED
from engine.data.splits import random_split, strata
from engine.data.target_arrays import as_targets
from engine.data.targets import TargetKind
from engine.errors import OrreryError


def adopt(data: Data, kinds: Sequence[TargetKind] = ()) -> Data:
    """A copy on the CPU, undirected and unweighted. Without masks it gets a random split, and of several, the first.

    `kinds` are those that its targets may be read as, such as a metric's. None is any.
    """
    if isinstance(data, HeteroData):
        raise OrreryError(
            "The measures compare neighbours' features, so they need one feature space for all nodes, which a "
            "HeteroData lacks. Examine a model of one node type on data.to_homogeneous(), as with RGCNConv."
        )
    if not isinstance(data, Data) or data.edge_index is None:
        raise OrreryError("The graph must be a torch_geometric.data.Data with an edge_index.")
    size, edges = data.num_nodes, data.edge_index.cpu()
    if edges.dim() != 2 or len(edges) != 2 or ((edges < 0) | (edges >= size)).any():
        raise OrreryError(f"edge_index must have the shape [2, edges], and name nodes from 0 to {size - 1}.")
    features = torch.ones(size, 1) if data.x is None else data.x.detach().to_dense().to("cpu", torch.float32, copy=True)
    y = _targets(data.y, size, kinds)
    graph = make_graph(
        features.reshape(size, -1).nan_to_num(0, 0, 0), edges.T, np.full(size, UNLABELLED) if y is None else y
    )
    training, validation, test = (_mask(data, role) for role in ("train", "val", "test"))
    if not training.any():
        return with_split(graph, random_split(strata(graph.y.numpy()), 0))
    return with_split(graph, torch.stack([training, validation if validation.any() else ~training, test]).numpy())


def unscored_targets(data: Data) -> str:
    """Why its targets give no scores, or "" if they do or it has none."""
    if not isinstance(y := data.y, Tensor) or _targets(y, data.num_nodes) is not None:
        return ""
    are_of_nodes = y.dim() and len(y) == data.num_nodes
    kind = "neither classes, labels nor numbers to regress" if are_of_nodes else "for whole graphs or edges"
    return f"Its targets are {kind}, so scores, probes and gradients are missing."


def _targets(y: object, size: int, kinds: Sequence[TargetKind] = ()) -> np.ndarray | None:
    """Targets that cannot be one of `kinds` are refused. Without `kinds`, they are None."""
    if not isinstance(y, Tensor) or y.dim() == 0 or (len(y) != size and y.numel() != size):
        return None
    y = y.detach().cpu().reshape(size, -1)
    try:
        found = as_targets((y.float() if y.is_floating_point() else y).numpy(), kinds)
    except OrreryError:
        if kinds:
            raise
        return None
    return None if found.ndim == 1 and found.max() >= max(size, 1000) else found


def _mask(data: Data, role: str) -> Tensor:
    mask = torch.zeros(data.num_nodes, dtype=torch.bool)
    if (given := getattr(data, f"{role}_mask", None)) is not None:
        given = given.cpu().reshape(len(given), -1)[:, 0]
        mask[given.bool() if len(given) == len(mask) else given] = True  # a shorter one lists node numbers
    return mask
