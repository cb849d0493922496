"""How the upwind kernels share out a graph, and all the numbers that tune them."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.utils.weak import WeakIdKeyDictionary

from engine.dynamics.graph import Graph


class Tile(NamedTuple):
    """A program works on a tile of slots. A slot is a node, or a share of a hub's edges."""

    slots: int  # a power of two, from 16
    unroll: int  # the edges of a slot that are read at once
    warps: int
    longest: int = 8  # the edges in a slot, unless its node fills the tile
    registers: int | None = None  # the most for a thread

    @property
    def keywords(self) -> dict[str, int | None]:
        return {"SLOTS": self.slots, "UNROLL": self.unroll, "num_warps": self.warps, "maxnreg": self.registers}


class Tuning(NamedTuple):
    forward: Tile
    backward: Tile
    programs: int  # of the backward kernel, each with its own sum for dK. With 0, one product afterwards gives dK


# Read at the start of each pass, so a benchmark may replace them. A small graph waits for latency, and a large one
# for its gathers and registers.
TUNINGS = {
    "small": Tuning(Tile(16, 4, 8), Tile(16, 4, 4), programs=0),
    "large": Tuning(Tile(32, 2, 4, longest=32), Tile(16, 4, 4, longest=32), programs=528),
}
LARGE_FROM = 10_000  # nodes
WIDEST = 64  # channels in a tile. For more, K does not fit beside it, and PyTorch does the products
STACK_BYTES = 2**28  # the most that may wait for one sum over many layers


def tuning_for(size: int) -> Tuning:
    return TUNINGS["large" if size >= LARGE_FROM else "small"]


class Slots(NamedTuple):
    table: Tensor  # [4, slots]: the node, its first entry here, the number of entries, and which share it is, or −1
    tiles: int
    groups: int  # of equally many tiles, into which a long product over the slots is split


class Rows:
    """Each edge as an entry of both its ends. It does not matter which way round the edges are stored."""

    def __init__(self, graph: Graph) -> None:
        rows, columns = torch.cat([graph.source, graph.target]), torch.cat([graph.target, graph.source])
        order, self._counts = rows.argsort(stable=True), rows.bincount(minlength=graph.size)
        self._index = torch.int32 if max(len(rows), graph.size) < 2**30 else torch.int64
        self.columns, self.edges = columns[order].to(self._index), (order % max(len(graph.source), 1)).to(self._index)
        self.scale, self.is_weighted = graph.scale, bool((graph.weight != 1).any())
        self._slots: dict[tuple[int, int], Slots] = {}

    def slots(self, tile: Tile) -> Slots:
        if (key := (tile.slots, tile.longest)) not in self._slots:
            self._slots[key] = self._packed(*key)
        return self._slots[key]

    def _packed(self, slots: int, longest: int) -> Slots:
        """Powers of two, from large to small, pack with no gap. Hubs go first, so that none finishes last."""
        counts = self._counts
        shares = torch.ones_like(counts)
        for _ in range(slots.bit_length() - 1):
            shares = torch.where(counts > shares * longest, 2 * shares, shares)
        length, end = (counts + shares - 1) // shares, counts.cumsum(0)
        order = (shares * (length.max() + 1) + length).argsort(descending=True, stable=True)
        taken = shares[order]
        node = order.repeat_interleave(taken)
        part = torch.arange(len(node), device=node.device) - (taken.cumsum(0) - taken).repeat_interleave(taken)
        first = ((end - counts)[node] + part * length[node]).minimum(end[node])
        count = length[node].minimum(end[node] - first)
        groups = min(1 + len(node) // (12 * slots), 16)
        spare = (0, -len(node) % (groups * slots))
        table = torch.stack([pad(node, spare), pad(first, spare), pad(count, spare), pad(part, spare, value=-1)])
        return Slots(table.to(self._index), table.shape[1] // slots, groups)


_ROWS = WeakIdKeyDictionary()


def rows_of(graph: Graph) -> Rows:
    """Made once for a graph and all its flipped forms, which share its degrees. Only that waits for the device."""
    if graph.degree not in _ROWS:
        _ROWS[graph.degree] = WeakIdKeyDictionary()
    if graph.weight not in (by_weight := _ROWS[graph.degree]):
        by_weight[graph.weight] = Rows(graph)
    rows: Rows = by_weight[graph.weight]
    return rows
