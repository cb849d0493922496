"""Sparse matrices times dense ones. The dense width is a multiple of WIDTH."""

from typing import NamedTuple

from engine.kernels.arguments import Floats, Indices, Matrix
from engine.kernels.lanes import WIDTH, load, prefetch, store, zeros
from engine.kernels.launch import Kernel
from engine.kernels.rows import Rows, upcoming


@Kernel
def multiply(first: int, last: int, rows: Rows, values: Floats, x: Matrix, out: Matrix) -> None:
    """out = Ax."""
    for i in range(first, last):
        for c in range(0, x.shape[1], WIDTH):
            gathered = zeros()
            for entry in range(rows.starts[i], rows.starts[i + 1]):
                gathered += values[rows.slots[entry]] * load(x, rows.columns[entry], c)
            store(out, i, c, gathered)


@Kernel
def propagate(
    first: int, last: int, rows: Rows, weight: Floats, scale: Floats, step: float, x: Matrix, out: Matrix
) -> None:
    """out = (1 − step) x + step S(A + I)S x."""
    for i in range(first, last):
        for c in range(0, x.shape[1], WIDTH):
            own = load(x, i, c)
            gathered = scale[i] * own
            for entry in range(rows.starts[i], rows.starts[i + 1]):
                j = rows.columns[entry]
                prefetch(x, upcoming(rows.columns, entry), c)
                gathered += weight[rows.slots[entry]] * scale[j] * load(x, j, c)
            store(out, i, c, (1 - step) * own + step * scale[i] * gathered)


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
