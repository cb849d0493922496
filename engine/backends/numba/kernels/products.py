"""Sparse matrices times dense ones. The dense width is a multiple of WIDTH."""

from typing import NamedTuple

from engine.backends.numba.kernels.arguments import Floats, Indices, Matrix
from engine.backends.numba.kernels.lanes import WIDTH, load, prefetch, store, zeros
from engine.backends.numba.kernels.launch import Kernel
from engine.backends.numba.kernels.rows import CHUNK, Rows, upcoming


@Kernel
def multiply(first: int, last: int, rows: Rows, values: Floats, x: Matrix, out: Matrix) -> None:
    """out = Ax. Four vectors at a time share the look-up of an entry."""
    fours = x.shape[1] - x.shape[1] % (4 * WIDTH)
    for i in range(first, last):
        for c in range(0, fours, 4 * WIDTH):
            sum_0 = sum_1 = sum_2 = sum_3 = zeros()
            for entry in range(rows.starts[i], rows.starts[i + 1]):
                value, j = values[rows.slots[entry]], rows.columns[entry]
                sum_0 += value * load(x, j, c)
                sum_1 += value * load(x, j, c + WIDTH)
                sum_2 += value * load(x, j, c + 2 * WIDTH)
                sum_3 += value * load(x, j, c + 3 * WIDTH)
            store(out, i, c, sum_0)
            store(out, i, c + WIDTH, sum_1)
            store(out, i, c + 2 * WIDTH, sum_2)
            store(out, i, c + 3 * WIDTH, sum_3)
        for c in range(fours, x.shape[1], WIDTH):
            gathered = zeros()
            for entry in range(rows.starts[i], rows.starts[i + 1]):
                gathered += values[rows.slots[entry]] * load(x, rows.columns[entry], c)
            store(out, i, c, gathered)


@Kernel
def scale_entries(first: int, last: int, rows: Rows, weight: Floats, scale: Floats, out: Floats) -> None:
    """The entries of AS, row by row. A product then reads them in order, and looks nothing up."""
    for entry in range(rows.starts[first], rows.starts[last]):
        out[entry] = weight[rows.slots[entry]] * scale[rows.columns[entry]]


@Kernel
def propagate(
    first: int, last: int, rows: Rows, entries: Floats, scale: Floats, step: float, x: Matrix, out: Matrix
) -> None:
    """out = (1 − step) x + step S(A + I)S x, from the `entries` of AS."""
    for i in range(first, last):
        for c in range(0, x.shape[1], WIDTH):
            own = load(x, i, c)
            gathered = scale[i] * own
            for entry in range(rows.starts[i], rows.starts[i + 1]):
                prefetch(x, upcoming(rows.columns, entry), c)
                gathered += entries[entry] * load(x, rows.columns[entry], c)
            store(out, i, c, (1 - step) * own + step * scale[i] * gathered)


@Kernel
def blend(first: int, last: int, share: Matrix, x: Matrix, out: Matrix, other: Matrix, sums: Matrix) -> None:
    """out ← x + share (out − x), where `share` has one row. `sums` gets each chunk's Σ other (out − x), if wanted."""
    for chunk in range(first, last):
        for c in range(0, x.shape[1], WIDTH):
            summed = zeros()
            for i in range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(x))):
                change = load(out, i, c) - load(x, i, c)
                store(out, i, c, load(x, i, c) + load(share, 0, c) * change)
                if len(other):
                    summed += load(other, i, c) * change
            if len(other):
                store(sums, chunk, c, summed)


class Block(NamedTuple):
    """Every one of `near` hears from every one of `far`, with +1 within a class and −1 across classes."""

    near: Indices
    far: Indices
    label: Indices  # the class of each node of the graph that is in either list
    classes: int


@Kernel
def add_block(
    first: int, last: int, block: Block, scale: Floats, own: Floats, factor: float, x: Matrix, sums: Matrix, out: Matrix
) -> None:
    """out += factor S(B − diag(own))S x on the block's near rows. The range counts groups of WIDTH channels.

    `sums` is scratch space with a row for each class.
    """
    for c in range(first * WIDTH, last * WIDTH, WIDTH):
        everyone = zeros()
        for label in range(block.classes):
            store(sums, label, c, zeros())
        for j in block.far:
            store(sums, block.label[j], c, load(sums, block.label[j], c) + scale[j] * load(x, j, c))
        for label in range(block.classes):
            everyone += load(sums, label, c)
        for i in block.near:
            heard = 2 * load(sums, block.label[i], c) - everyone - own[i] * scale[i] * load(x, i, c)
            store(out, i, c, load(out, i, c) + factor * scale[i] * heard)
