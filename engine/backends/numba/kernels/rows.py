"""The pattern of a sparse matrix, row by row."""

from typing import NamedTuple

import torch
from numba import int64, uint64
from torch import Tensor

from engine.backends.numba.kernels.arguments import Indices
from engine.backends.numba.kernels.launch import helper

LOOK_AHEAD = 8
CHUNK = 64  # a sum over the nodes takes this many rows at a time, so that the number of threads does not change it


class Rows(NamedTuple):
    """Row i has the entries from starts[i] up to starts[i + 1]. An entry's value is at its slot in a separate array.

    So a matrix and its transpose share their values, and so do the two directions of an edge.
    """

    starts: Indices
    columns: Indices
    slots: Indices


@helper
def upcoming(columns: Indices, entry: int) -> int:
    """The column of an entry that is due soon. Neighbours lie all over memory, so kernels ask for them early."""
    return columns[uint64(min(int64(entry) + LOOK_AHEAD, len(columns) - 1))]


def chunks(rows: int) -> int:
    return -(-rows // CHUNK)


def compress(size: int, rows: Tensor, columns: Tensor, slots: Tensor) -> Rows:
    order = rows.argsort(stable=True)
    starts = torch.cat([rows.new_zeros(1), rows.bincount(minlength=size).cumsum(0)])
    return Rows(starts.int(), columns.int()[order], slots.int()[order])
