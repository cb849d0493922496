"""Dense products inside a kernel, on a tile of nodes that is small enough to stay in the cache."""

from typing import Any

import numpy as np
from numba import float32

from engine.backends.numba.kernels.arguments import Matrix
from engine.backends.numba.kernels.lanes import WIDTH, load, multiply_add, store, zeros
from engine.backends.numba.kernels.launch import helper

TILE = 48  # nodes
MOST_PARTS, LEAST_PART = 64, 128


def parts(nodes: int) -> int:
    """How many parts the nodes are cut into. Each has its own sums, so the number of threads does not change a total.

    It is a power of two, as the number of threads tends to be.
    """
    return min(1 << (nodes // (2 * LEAST_PART)).bit_length(), MOST_PARTS)


@helper
def bounds(part: int, parts: int, nodes: int) -> tuple[int, int]:
    return nodes * part // parts, nodes * (part + 1) // parts


@helper
def new_tiles(count: int, channels: int) -> Any:
    return np.empty((count, TILE, channels), float32)


@helper
def transposed(square: Matrix) -> Any:
    out = np.empty(square.shape, float32)
    for i in range(len(square)):
        for j in range(len(square)):
            out[j, i] = square[i, j]
    return out


@helper
def product(a: Any, b: Matrix, out: Matrix, add: bool) -> None:
    """out = ab, or out + ab. `a` may be a transposed view. Equal rows of `a` give equal rows, to the last bit.

    Six rows' sums fill the registers of AVX2. Past the end, the last row is computed again.
    """
    end = len(a) - 1
    for c in range(0, b.shape[1], WIDTH):
        for r0 in range(0, len(a), 6):
            r1, r2, r3, r4, r5 = (
                min(r0 + 1, end),
                min(r0 + 2, end),
                min(r0 + 3, end),
                min(r0 + 4, end),
                min(r0 + 5, end),
            )
            s0 = s1 = s2 = s3 = s4 = s5 = zeros()
            if add:
                s0, s1, s2 = load(out, r0, c), load(out, r1, c), load(out, r2, c)
                s3, s4, s5 = load(out, r3, c), load(out, r4, c), load(out, r5, c)
            for k in range(len(b)):
                row = load(b, k, c)
                s0, s1 = multiply_add(_item(a, r0, k), row, s0), multiply_add(_item(a, r1, k), row, s1)
                s2, s3 = multiply_add(_item(a, r2, k), row, s2), multiply_add(_item(a, r3, k), row, s3)
                s4, s5 = multiply_add(_item(a, r4, k), row, s4), multiply_add(_item(a, r5, k), row, s5)
            for r, summed in ((r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5)):
                store(out, r, c, summed)


@helper
def _item(a: Any, row: int, column: int) -> float:
    """Unsigned, so that Numba adds no test for a negative index."""
    return a[np.uint64(row), np.uint64(column)]
