"""`dynamics.attention`, with a running softmax and so with no tensor of the edges' size.

The backward pass works the shares out again. Every edge has a reverse, so a node gathers all its own gradients.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.triton.block_attention import partial_count, sum_block
from engine.backends.triton.launching import block_of, cells, channel_blocks, dense, launch
from engine.backends.triton.patterns import SignedPattern
from engine.backends.triton.rows import SLOTS, fold, joined, shared_out, visit
from engine.backends.triton.softmax import (
    NO_EDGE,
    Attended,
    Partials,
    head_row,
    leaky,
    load_partial,
    share,
    store_partial,
)


class Links(NamedTuple):
    tiles: Tensor
    columns: Tensor
    factors: Tensor  # a_ij scale_j, and 0 where there is no edge


@triton.jit
def _with_partials(
    STEP: tl.constexpr,
    state: tl.tuple,
    partials: tl.tuple,
    spans: tl.tensor,
    node: tl.tensor,
    is_hub: tl.tensor,
    of_pieces: tl.tensor,
    c: tl.tensor,
    channels: tl.tensor,
) -> Any:
    """Take in the pieces of a giant, and then the sums over the CNs' edges."""
    if partials is not None:
        given = partials.vectors, partials.numbers, c, channels
        state = fold(STEP, state, given, of_pieces)
        if spans is not None:
            of_block = shared_out(tl.load(spans + 2 * node), tl.load(spans + 2 * node + 1), is_hub)
            state = fold(STEP, state, given, of_block)
    return state


@triton.jit
def _absorb(state: tl.tuple, vector: tl.tensor, score: tl.tensor, mass: tl.tensor) -> Any:
    values, peak, total = state
    higher = tl.maximum(peak, score)
    kept, weight = tl.exp(peak - higher), tl.exp(score - higher)
    return kept[:, None] * values + weight[:, None] * vector, higher, kept * total + weight * mass


@triton.jit
def _absorb_edge(state: tl.tuple, given: tl.tuple, entry: tl.tensor, is_entry: tl.tensor) -> Any:
    columns, factors, x, keys, query, scale, c, channels = given
    row, factor = head_row(tl.load(columns + entry, is_entry, 0)), tl.load(factors + entry, is_entry, 0.0)
    at, inside = cells(row, factor != 0, c, channels)
    score = tl.where(factor != 0, leaky(query + tl.load(keys + row)), NO_EDGE)
    return _absorb(state, (scale * factor)[:, None] * tl.load(x + at, inside, 0.0), score, 1.0)


@triton.jit
def _absorb_partial(state: tl.tuple, given: tl.tuple, number: tl.tensor, wanted: tl.tensor) -> Any:
    vectors, numbers, c, channels = given
    vector, peak, total = load_partial(vectors, numbers, number, wanted, c, channels)
    return _absorb(state, vector, tl.where(wanted, peak, NO_EDGE), total)


@triton.jit
def _attend(
    out: tl.tensor,
    log_total: tl.tensor,
    links: tl.tuple,
    attended: tl.tuple,
    partials: tl.tuple,
    spans: tl.tensor,
    PIECES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    node, writes, is_hub, of_entries, of_pieces = visit(links.tiles)
    row, c, channels = head_row(node), block_of(BLOCK), attended.channels
    query, scale = tl.load(attended.queries + row), tl.load(attended.scale + node)
    state = tl.zeros((SLOTS, BLOCK), tl.float32), leaky(query + tl.load(attended.keys + row)), tl.zeros_like(query)
    at, inside = cells(row, writes, c, channels)
    if not PIECES:
        own = (scale * scale)[:, None] * tl.load(attended.x + at, inside, 0.0)
        state = own, state[1], writes.to(tl.float32)
        state = _with_partials(_absorb_partial, state, partials, spans, node, is_hub, of_pieces, c, channels)
    given = links.columns, links.factors, attended.x, attended.keys, query, scale, c, channels
    values, peak, total = fold(_absorb_edge, state, given, of_entries)
    if is_hub:
        kept = tl.exp(peak - tl.max(peak))
        values, total = joined(kept[:, None] * values, True), joined(kept * total, True)
        peak = tl.zeros_like(peak) + tl.max(peak)
    if PIECES:
        store_partial(partials, tl.program_id(0) + tl.zeros_like(node), writes, c, channels, values, peak, total)
    else:
        total = tl.where(writes, total, 1.0)
        tl.store(out + at, values / total[:, None], inside)
        if tl.program_id(1) == 0:
            tl.store(log_total + row, peak + tl.log(total), writes)


@triton.jit
def _add_pair(state: tl.tuple, given: tl.tuple, row: tl.tensor, factor: tl.tensor) -> Any:
    """The terms of the edges between each slot's node and `row`, in both directions. `factor` is as in `Links`."""
    to_x, to_query, to_key = state
    x, queries, keys, out, log_total, g, c, channels = given[2:10]
    own_x, own_out, query, key, own_log, scale = given[10:]
    is_edge = factor != 0
    at, inside = cells(row, is_edge, c, channels)
    _taken, of_query = share(query + tl.load(keys + row), own_log, is_edge)
    sent, of_key = share(tl.load(queries + row) + key, tl.load(log_total + row), is_edge)
    far_g, factor = tl.load(g + at, inside, 0.0), (scale * factor)[:, None]
    to_query += of_query[:, None] * (factor * tl.load(x + at, inside, 0.0) - own_out)
    to_key += of_key[:, None] * (factor * own_x - tl.load(out + at, inside, 0.0)) * far_g
    return to_x + sent[:, None] * factor * far_g, to_query, to_key


@triton.jit
def _add_edge(state: tl.tuple, given: tl.tuple, entry: tl.tensor, is_entry: tl.tensor) -> Any:
    row, factor = head_row(tl.load(given[0] + entry, is_entry, 0)), tl.load(given[1] + entry, is_entry, 0.0)
    return _add_pair(state, given, row, factor)


@triton.jit
def _add_partial(state: tl.tuple, given: tl.tuple, number: tl.tensor, wanted: tl.tensor) -> Any:
    vectors, numbers, c, channels = given
    to_x, to_query, to_key = load_partial(vectors, numbers, number, wanted, c, channels)
    return state[0] + to_x, state[1] + to_query, state[2] + to_key


@triton.jit
def _attend_gradients(
    to_x: tl.tensor,
    to_queries: tl.tensor,
    to_keys: tl.tensor,
    g: tl.tensor,
    links: tl.tuple,
    attended: tl.tuple,
    partials: tl.tuple,
    spans: tl.tensor,
    PIECES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """The gradients of the scores have a column for each block of channels."""
    x, queries, keys, scales, out, log_total, channels = attended
    node, writes, is_hub, of_entries, of_pieces = visit(links.tiles)
    row, c, scale = head_row(node), block_of(BLOCK), tl.load(scales + node)
    at, inside = cells(row, node >= 0, c, channels)
    own_x, own_out = tl.load(x + at, inside, 0.0), tl.load(out + at, inside, 0.0)
    query, key, own_log = tl.load(queries + row), tl.load(keys + row), tl.load(log_total + row)
    of_all = links.columns, links.factors, x, queries, keys, out, log_total, g, c, channels
    own = own_x, own_out, query, key, own_log, scale
    given, zeros = of_all + own, tl.zeros((SLOTS, BLOCK), tl.float32)
    state = fold(_add_edge, (zeros, zeros, zeros), given, of_entries)
    if not PIECES:
        state = _add_pair(state, given, row, tl.where(writes, scale, 0.0))
    sums = state[0], tl.sum(state[1] * tl.load(g + at, inside, 0.0), 1), tl.sum(state[2], 1)
    if not PIECES:
        sums = _with_partials(_add_partial, sums, partials, spans, node, is_hub, of_pieces, c, channels)
    of_x, of_query, of_key = joined(sums[0], is_hub), joined(sums[1], is_hub), joined(sums[2], is_hub)
    if PIECES:
        store_partial(partials, tl.program_id(0) + tl.zeros_like(node), writes, c, channels, of_x, of_query, of_key)
    else:
        tl.store(to_x + at, of_x, inside & writes[:, None])
        tl.store(to_queries + row * tl.num_programs(1) + tl.program_id(1), of_query, writes)
        tl.store(to_keys + row * tl.num_programs(1) + tl.program_id(1), of_key, writes)


def _run(signed: SignedPattern, factors: Tensor, attended: Attended, g: Tensor | None, *results: Tensor) -> None:
    """Forward if g is None. The partial sums come first, and then the launch that finishes every node."""
    rows, (_, heads, channels) = signed.rows, attended.x.shape
    (blocks, width), pieces = channel_blocks(channels), len(rows.pieces)
    partials = spans = None
    if count := pieces + (partial_count(signed.block) if signed.block else 0):
        partials = Partials(attended.x.new_empty(count, heads, channels), attended.x.new_empty(count, heads, blocks, 2))
        if signed.block:
            sum_block(spans := signed.partial_spans, partials, pieces, signed.block, attended, g)
    kernel, arguments = (_attend, results) if g is None else (_attend_gradients, (*results, g))
    for tiles in (rows.pieces, rows.tiles):
        links, constants = Links(tiles, rows.columns, factors), {"PIECES": tiles is rows.pieces, "BLOCK": width}
        launch(kernel, (len(tiles), blocks, heads), *arguments, links, attended, partials, spans, **constants)


class Attend(Function):
    """x is [nodes, heads, channels]."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, queries: Tensor, keys: Tensor, signed: SignedPattern, product: bool) -> Tensor:
        factors, scale = (signed.entries, signed.scale) if product else (signed.signs, signed.graph.ones)
        out, log_total = torch.empty_like(x), torch.empty_like(queries)
        attended = Attended(x, queries, keys, scale, out, log_total, x.shape[2])
        _run(signed, factors, attended, None, out, log_total)
        ctx.save_for_backward(*attended[:-1])
        ctx.graph = signed, factors
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        attended, (signed, factors) = Attended._make((*ctx.saved_tensors, gradient.shape[2])), ctx.graph
        to_x, blocks = torch.empty_like(attended.x), channel_blocks(attended.channels)[0]
        to_queries, to_keys = (to_x.new_empty(*to_x.shape[:2], blocks) for _ in range(2))
        _run(signed, factors, attended, dense(gradient), to_x, to_queries, to_keys)
        return to_x, *(each.sum(dim=2) if blocks > 1 else each[..., 0] for each in (to_queries, to_keys)), None, None
