"""How the operators cut their work into programs, and start them."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

ROWS = tl.constexpr(32)  # that a program takes at a time, in a sum over the nodes
MOST_PARTS = 128  # of such a sum. Their number depends on no card, so neither does the order of the additions


def launch(kernel: Any, grid: tuple[int, ...], out: Tensor, /, *arguments: object, **constants: object) -> None:
    """Triton launches on the current device, which need not be the one that holds `out`."""
    if all(grid):
        with torch.cuda.device_of(out):
            kernel[grid](out, *arguments, **constants)


def dense(x: Tensor) -> Tensor:
    """As the kernels read it. Under autocast, a layer's input may have fewer bits."""
    return x.float().contiguous()


def channel_blocks(channels: int) -> tuple[int, int]:
    """How many blocks cover the channels, and their width. Two widths keep the compiler's work small."""
    width = 16 if channels <= 16 else 64
    return -(-channels // width), width


def parts(rows: int) -> tuple[int, int]:
    """How many parts a sum over so many rows has, and the rows in each. None is empty."""
    each = 2 * ROWS.value * max(-(-rows // (2 * ROWS.value * MOST_PARTS)), 1)
    return -(-rows // each), each


@triton.jit
def block_of(BLOCK: tl.constexpr) -> Any:
    """This program's channels, as a row."""
    return tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]


@triton.jit
def cells(rows: tl.tensor, wanted: tl.tensor, c: tl.tensor, channels: tl.tensor) -> Any:
    """The 64-bit offsets of these rows and channels in a matrix, and their mask."""
    return rows.to(tl.int64)[:, None] * channels + c, wanted[:, None] & (c < channels)
