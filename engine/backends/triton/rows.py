"""The rows of a sparse matrix, shared out among programs, and the loop that gathers along them.

A program takes a tile of 16 slots. They have one short row each, or all share the row of a hub. A giant row is cut into
pieces, which a launch of their own sums first. So no slot is much longer than another, and nothing needs an atomic.

No tuple that a kernel takes or builds holds another: Triton 3.6 fails on those where an integer in them is 1.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

from engine.backends.triton.launching import block_of, cells, channel_blocks, launch

SLOTS = tl.constexpr(16)
UNROLL = tl.constexpr(4)  # entries whose loads a slot has in flight at once
SHORT = 32  # the most entries in a row that is no hub
PIECE = 1024  # the most in one that is no giant
NARROW = 2**30  # below so many entries, 32 bits number them with room for a loop to step past the last


class Rows:
    """The pattern of a matrix. Its entries are sorted by row: `order` says where each was in the given lists."""

    def __init__(self, size: int, rows: Tensor, columns: Tensor) -> None:
        index = torch.int32 if max(size, len(rows)) < NARROW else torch.int64
        self.size, self.order = size, rows.argsort(stable=True).to(index)
        self.columns = columns.index_select(0, self.order).to(index)
        length = rows.bincount(minlength=size)
        # Long rows go first, so that none finishes last. Rows of like length share a tile, and keep their order.
        row = torch.where(length > SHORT, -length, -length // UNROLL.value).argsort(stable=True)
        end, length = length.cumsum(0)[row], length[row]
        first, count = end - length, -(-length // PIECE) * (length > PIECE)
        last = count.cumsum(0)
        spans = torch.stack([row, first, first.where(count > 0, end), last - count, last])
        self.tiles = _tiles(spans.to(index), hubs=int((length > SHORT).sum()))

        owner = torch.repeat_interleave(count)
        start = first[owner] + PIECE * (torch.arange(len(owner), device=row.device) - (last - count)[owner])
        spans = torch.stack([row[owner], start, end[owner].minimum(start + PIECE), 0 * owner, 0 * owner])
        self.pieces = _tiles(spans.to(index), hubs=len(owner))


def _tiles(spans: Tensor, hubs: int) -> Tensor:
    """[tiles, 6, slots]: the row or −1, the first and the end of its entries, those of its pieces, and the stride."""
    slots = SLOTS.value
    shared = pad(spans[:, :hubs], (0, 0, 0, 1), value=slots).repeat_interleave(slots, dim=1)
    short = pad(pad(spans[:, hubs:], (0, (hubs - spans.shape[1]) % slots), value=-1), (0, 0, 0, 1), value=1)
    table = torch.cat([shared, short], dim=1)
    return table.view(6, table.shape[1] // slots, slots).transpose(0, 1).contiguous()


@triton.jit
def visit(tiles: tl.tensor) -> Any:
    """Each slot's row, whether it writes that row, whether the tile is a hub's, and the spans of entries and pieces."""
    tile, slot = tiles + tl.program_id(0).to(tl.int64) * 6 * SLOTS, tl.arange(0, SLOTS)
    row, is_hub = tl.load(tile + slot), tl.load(tile + 5 * SLOTS) > 1
    entries = shared_out(tl.load(tile + SLOTS + slot), tl.load(tile + 2 * SLOTS + slot), is_hub)
    pieces = shared_out(tl.load(tile + 3 * SLOTS + slot), tl.load(tile + 4 * SLOTS + slot), is_hub)
    return tl.maximum(row, 0), (row >= 0) & (tl.where(is_hub, slot, 0) == 0), is_hub, entries, pieces


@triton.jit
def shared_out(first: tl.tensor, end: tl.tensor, is_hub: tl.tensor) -> Any:
    """Spans for `fold`. The slots of a hub take its entries in turns."""
    return first + tl.where(is_hub, tl.arange(0, SLOTS), 0), end, tl.where(is_hub, SLOTS, 1)


@triton.jit
def fold(STEP: tl.constexpr, state: tl.tuple, given: tl.tuple, spans: tl.tuple) -> Any:
    """state = STEP(state, given, entry, is_entry), for each slot's entries in turn."""
    entry, end, stride = spans
    for _ in range(0, tl.max(end - entry), stride * UNROLL):
        for _ahead in tl.static_range(UNROLL):
            state = STEP(state, given, entry, entry < end)
            entry += stride
    return state


@triton.jit
def joined(x: tl.tensor, is_hub: tl.tensor) -> Any:
    """The slots of a hub each get the sum over them all."""
    if is_hub:
        x = tl.broadcast_to(tl.sum(x, 0, keep_dims=True), x.shape)
    return x


class Product(NamedTuple):
    """A sparse matrix times x, for a kernel to work out with `gather` and finish in its own way."""

    tiles: Tensor
    columns: Tensor
    entries: Tensor
    x: Tensor
    channels: int


@triton.jit
def _add_product(total: tl.tensor, given: tl.tuple, entry: tl.tensor, is_entry: tl.tensor) -> Any:
    columns, entries, x, c, channels = given
    at, inside = cells(tl.load(columns + entry, is_entry, 0), is_entry, c, channels)
    return total + tl.load(entries + entry, is_entry, 0.0)[:, None] * tl.load(x + at, inside, 0.0)


@triton.jit
def _add_piece(total: tl.tensor, given: tl.tuple, piece: tl.tensor, is_piece: tl.tensor) -> Any:
    pieces, c, channels = given
    at, inside = cells(piece, is_piece, c, channels)
    return total + tl.load(pieces + at, inside, 0.0)


@triton.jit
def gather(product: tl.tuple, pieces: tl.tensor, BLOCK: tl.constexpr) -> Any:
    """This program's block of the product, its rows, and its offsets and mask in a matrix of the product's shape."""
    tiles, columns, entries, x, channels = product
    row, writes, is_hub, of_entries, of_pieces = visit(tiles)
    c = block_of(BLOCK)
    total = fold(_add_product, tl.zeros((SLOTS, BLOCK), tl.float32), (columns, entries, x, c, channels), of_entries)
    if pieces is not None:
        total = fold(_add_piece, total, (pieces, c, channels), of_pieces)
    at, inside = cells(row, writes, c, channels)
    return joined(total, is_hub), row, at, inside


@triton.jit
def _sum_pieces(pieces: tl.tensor, product: tl.tuple, BLOCK: tl.constexpr) -> None:
    total, _row, _at, inside = gather(product, None, BLOCK)
    piece = tl.program_id(0) + tl.zeros((SLOTS, 1), tl.int64)
    tl.store(pieces + piece * product.channels + block_of(BLOCK), total, inside)


@triton.jit
def _multiply(out: tl.tensor, product: tl.tuple, pieces: tl.tensor, BLOCK: tl.constexpr) -> None:
    total, _, at, inside = gather(product, pieces, BLOCK)
    tl.store(out + at, total, inside)


def launch_gather(kernel: Any, rows: Rows, entries: Tensor, x: Tensor, out: Tensor, *arguments: object) -> None:
    """Start kernel(out, *arguments, product, pieces, BLOCK), which hands the last three to `gather`."""
    (blocks, block), product = channel_blocks(x.shape[1]), Product(rows.tiles, rows.columns, entries, x, x.shape[1])
    pieces = None
    if count := len(rows.pieces):
        pieces = x.new_empty(count, x.shape[1])
        launch(_sum_pieces, (count, blocks), pieces, product._replace(tiles=rows.pieces), BLOCK=block)
    launch(kernel, (len(rows.tiles), blocks), out, *arguments, product, pieces, BLOCK=block)


def multiply(rows: Rows, entries: Tensor, x: Tensor) -> Tensor:
    launch_gather(_multiply, rows, entries, x, out := x.new_empty(rows.size, x.shape[1]))
    return out
