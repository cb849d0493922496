"""Attention over the CNs' edges, one dense tile at a time. It leaves `Partials` for the graph's kernel to take in.

A member's edges make one partial sum. A CN has far more, so it gets several, from as many programs.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from engine.backends.triton.block import Block, block_nodes
from engine.backends.triton.launching import ROWS, block_of, cells, channel_blocks, launch, parts
from engine.backends.triton.rows import SLOTS
from engine.backends.triton.softmax import NO_EDGE, Attended, Partials, head_row, leaky, share, store_partial


@triton.jit
def _signs(
    block: tl.tuple, place: tl.tensor, label: tl.tensor, is_joined: tl.tensor, start: tl.tensor, end: tl.tensor
) -> Any:
    """The far nodes from `start` on, whether each is joined, and the weights of the edges to them: ±1, or 0."""
    far = start + tl.arange(0, ROWS)
    node, far_label, is_far_joined = block_nodes(block, far, end)
    is_edge = is_joined[:, None] & is_far_joined[None, :] & (place[:, None] != far[None, :])
    return node, is_far_joined, tl.where(is_edge, tl.where(label[:, None] == far_label[None, :], 1.0, -1.0), 0.0)


@triton.jit(do_not_specialize=["skipped", "count", "each"])
def _block_partials(
    spans: tl.tensor,
    partials: tl.tuple,
    attended: tl.tuple,
    g: tl.tensor,
    block: tl.tuple,
    skipped: tl.tensor,
    count: tl.tensor,
    each: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """Forward if g is None. Each CN has `count` partial sums, which follow the first `skipped`."""
    program, c, channels = tl.program_id(0), block_of(BLOCK), attended.channels
    cn_programs = (block.cn_count + SLOTS - 1) // SLOTS * count
    for_cns, part = program < cn_programs, program % count
    place = tl.where(for_cns, program // count * SLOTS, (program - cn_programs) * SLOTS + block.cn_count)
    place, last = place + tl.arange(0, SLOTS), tl.where(for_cns, block.cn_count, block.size)
    first = tl.where(for_cns, part * each + block.cn_count * (1 - block.linked), 0)
    end = tl.where(for_cns, tl.minimum(first + each, block.size), block.cn_count)
    node, label, is_joined = block_nodes(block, place, last)
    row, scale = head_row(node), tl.load(attended.scale + node)[:, None]
    query, vector = tl.load(attended.queries + row), tl.zeros((SLOTS, BLOCK), tl.float32)

    if g is None:
        one, other = leaky(query + tl.load(attended.keys + row)), tl.zeros((SLOTS,), tl.float32)
        for start in range(first, end, ROWS):
            far, is_far_joined, sign = _signs(block, place, label, is_joined, start, end)
            at, inside = cells(head_row(far), is_far_joined, c, channels)
            score = leaky(query[:, None] + tl.load(attended.keys + head_row(far))[None, :])
            score = tl.where(sign != 0, score, NO_EDGE)
            peak = tl.maximum(one, tl.max(score, 1))
            weight, kept = tl.exp(score - peak[:, None]), tl.exp(one - peak)
            one, other = peak, kept * other + tl.sum(weight, 1)
            weight *= sign * scale * tl.load(attended.scale + far)[None, :]
            vector = tl.dot(
                weight, tl.load(attended.x + at, inside, 0.0), kept[:, None] * vector, input_precision="ieee"
            )
    else:
        key, log_total = tl.load(attended.keys + row), tl.load(attended.log_total + row)
        by_query, by_key = tl.zeros((SLOTS, BLOCK), tl.float32), tl.zeros((SLOTS, BLOCK), tl.float32)
        one, other = tl.zeros((SLOTS,), tl.float32), tl.zeros((SLOTS,), tl.float32)
        for start in range(first, end, ROWS):
            far, is_far_joined, sign = _signs(block, place, label, is_joined, start, end)
            far_row, factor = head_row(far), sign * scale * tl.load(attended.scale + far)[None, :]
            at, inside = cells(far_row, is_far_joined, c, channels)
            score = query[:, None] + tl.load(attended.keys + far_row)[None, :]
            _taken, of_query = share(score, log_total[:, None], sign != 0)
            score = tl.load(attended.queries + far_row)[None, :] + key[:, None]
            given, of_key = share(score, tl.load(attended.log_total + far_row)[None, :], sign != 0)
            far_g = tl.load(g + at, inside, 0.0)
            vector = tl.dot(factor * given, far_g, vector, input_precision="ieee")
            by_key = tl.dot(factor * of_key, far_g, by_key, input_precision="ieee")
            by_query = tl.dot(
                factor * of_query, tl.load(attended.x + at, inside, 0.0), by_query, input_precision="ieee"
            )
            one += tl.sum(of_query, 1)
            other += tl.sum(of_key * tl.sum(far_g * tl.load(attended.out + at, inside, 0.0), 1)[None, :], 1)
        own, exists = cells(row, is_joined, c, channels)
        by_query -= one[:, None] * tl.load(attended.out + own, exists, 0.0)
        one = tl.sum(by_query * tl.load(g + own, exists, 0.0), 1)
        other = tl.sum(by_key * tl.load(attended.x + own, exists, 0.0), 1) - other

    number = skipped + tl.where(for_cns, place * count, place + (count - 1) * block.cn_count)
    own_number = number + tl.where(for_cns, part, 0)
    store_partial(partials, own_number, is_joined, c, channels, vector, one, other)
    is_first = is_joined & (own_number + tl.program_id(1) + tl.program_id(2) == number)
    tl.store(spans + 2 * node, number, is_first)
    tl.store(spans + 2 * node + 1, number + tl.where(for_cns, count, 1), is_first)


def _cn_parts(block: Block) -> int:
    """So few that all the CNs together have no more partial sums than the block has nodes."""
    return max(min(parts(block.size)[0], block.size // max(block.cn_count, 1)), 1)


def partial_count(block: Block) -> int:
    return block.cn_count * _cn_parts(block) + len(block.members)


def sum_block(spans: Tensor, partials: Partials, skipped: int, block: Block, given: Attended, g: Tensor | None) -> None:
    """Fill `partials` after the first `skipped`. `spans`, [nodes, 2], gets the first and the end of each node's."""
    count, (blocks, width) = _cn_parts(block), channel_blocks(given.channels)
    programs = -(-block.cn_count // SLOTS.value) * count + -(-len(block.members) // SLOTS.value)
    grid, each = (programs, blocks, given.x.shape[1]), -(-block.size // count)
    warps = 4 if g is None else 8  # with four, the backward pass runs out of registers
    launch(_block_partials, grid, spans, partials, given, g, block, skipped, count, each, BLOCK=width, num_warps=warps)
