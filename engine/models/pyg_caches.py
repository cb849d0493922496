"""Empty what PyG's layers keep with `cached=True`, which would stand in for any other graph."""

from collections.abc import Sequence

from torch import nn

CACHED_STEPS = ("_cached_x", "_cached_h")  # with these, SGConv and its kin skip their steps
CACHED_EDGES = ("_cached_edge_index", "_cached_adj_t")


def clear_caches(model: nn.Module, caches: Sequence[str] = CACHED_STEPS + CACHED_EDGES) -> None:
    for module in model.modules():
        vars(module).update({name: None for name in caches if name in vars(module)})
