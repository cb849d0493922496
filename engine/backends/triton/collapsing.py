"""The product with the CNs' edges, by class sums: it costs (members + CNs) × channels, in two launches."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.backends.triton.block import block_nodes
from engine.backends.triton.launching import ROWS, block_of, cells, channel_blocks, launch, parts
from engine.backends.triton.patterns import SignedPattern
from engine.backends.triton.rows import SLOTS, fold

CLASSES = tl.constexpr(16)  # that one program sums for


@triton.jit
def _class_sums(
    sums: tl.tensor,
    x: tl.tensor,
    scale: tl.tensor,
    block: tl.tuple,
    cn_parts: tl.tensor,
    each: tl.tensor,
    classes: tl.tensor,
    channels: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """For each part of the list and each class: the sum of Sx over that class, less the sum over the others."""
    part, c, own = tl.program_id(0), block_of(BLOCK), tl.program_id(2) * CLASSES + tl.arange(0, CLASSES)
    first = tl.where(part < cn_parts, part * each, block.cn_count + (part - cn_parts) * each)
    end = tl.minimum(first + each, tl.where(part < cn_parts, block.cn_count, block.size))
    total = tl.zeros((CLASSES, BLOCK), tl.float32)
    for start in range(first, end, ROWS):
        node, label, is_joined = block_nodes(block, start + tl.arange(0, ROWS), end)
        at, inside = cells(node, is_joined, c, channels)
        scaled = tl.load(scale + node)[:, None] * tl.load(x + at, inside, 0.0)
        total = tl.dot(tl.where(own[:, None] == label[None, :], 1.0, -1.0), scaled, total, input_precision="ieee")
    to, exists = cells(part * classes + own, own < classes, c, channels)
    tl.store(sums + to, total, exists)


@triton.jit
def _add_part(total: tl.tensor, given: tl.tuple, part: tl.tensor, is_part: tl.tensor) -> Any:
    sums, label, classes, c, channels = given
    at, inside = cells(part * classes + label, is_part, c, channels)
    return total + tl.load(sums + at, inside, 0.0)


@triton.jit
def _add_sums(
    out: tl.tensor,
    x: tl.tensor,
    scale: tl.tensor,
    diagonal: tl.tensor,
    step: tl.tensor,
    share: tl.tensor,
    sums: tl.tensor,
    block: tl.tuple,
    cn_parts: tl.tensor,
    all_parts: tl.tensor,
    classes: tl.tensor,
    channels: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    place, c = tl.program_id(0) * SLOTS + tl.arange(0, SLOTS), block_of(BLOCK)
    node, label, is_joined = block_nodes(block, place, block.size)
    is_cn = place < block.cn_count
    spans = tl.where(is_cn, cn_parts * (1 - block.linked), 0), tl.where(is_cn, all_parts, cn_parts), 1
    total = fold(_add_part, tl.zeros((SLOTS, BLOCK), tl.float32), (sums, label, classes, c, channels), spans)
    own = tl.where(is_cn, block.linked, 0).to(tl.float32)  # a linked CN is in the sums, but has no edge to itself
    if diagonal is not None:
        own += tl.load(diagonal + node)
    at, inside = cells(node, is_joined, c, channels)
    s = tl.load(scale + node)[:, None]
    change = step * s * (total - own[:, None] * s * tl.load(x + at, inside, 0.0))
    if share is not None:
        change *= tl.load(share + c, c < channels, 0.0)
    tl.store(out + at, tl.load(out + at, inside, 0.0) + change, inside)


def add_block(
    out: Tensor,
    signed: SignedPattern,
    x: Tensor,
    scale: Tensor,
    *,
    diagonal: Tensor | None = None,
    step: float = 1.0,
    share: Tensor | None = None,
) -> None:
    """out += step share ⊙ S(B − diag(diagonal))S x, where B holds the CNs' edges and S holds `scale`."""
    if (block := signed.block) is None:
        return
    channels, classes, each = x.shape[1], signed.classes, parts(block.size)[1]
    (blocks, width), cn_parts = channel_blocks(channels), -(-block.cn_count // each)
    all_parts = cn_parts + -(-len(block.members) // each)
    sums = x.new_empty(all_parts, classes, channels)
    grid = all_parts, blocks, -(-classes // CLASSES.value)
    launch(_class_sums, grid, sums, x, scale, block, cn_parts, each, classes, channels, BLOCK=width)
    given = x, scale, diagonal, float(step), share, sums, block, cn_parts, all_parts, classes, channels
    launch(_add_sums, (-(-block.size // SLOTS.value), blocks), out, *given, BLOCK=width)


def collapsing_force(signed: SignedPattern, u: Tensor) -> Tensor:
    add_block(out := torch.zeros_like(u), signed, u, signed.scale, diagonal=signed.collapsing_degree)
    return out
