"""Batch norm, ReLU and dropout, in two launches each way: sums over parts of the nodes, and then the values."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.triton.launching import ROWS, block_of, cells, channel_blocks, dense, launch, parts
from engine.backends.triton.pointwise import draw_seed, kept_scale, rectified
from engine.dynamics.backend import NORM_EPSILON

EPSILON = tl.constexpr(NORM_EPSILON)


@triton.jit
def _own_rows(size: tl.tensor, each: tl.tensor) -> Any:
    return tl.program_id(0) * each, tl.minimum(tl.program_id(0) * each + each, size)


@triton.jit
def _row_cells(start: tl.tensor, end: tl.tensor, c: tl.tensor, channels: tl.tensor) -> Any:
    row = start + tl.arange(0, ROWS)
    return cells(row, row < end, c, channels)


@triton.jit
def _column_sums(x: tl.tensor) -> Any:
    return tl.sum(x, 0, keep_dims=True)


@triton.jit
def _store_pair(sums: tl.tensor, first: tl.tensor, second: tl.tensor, c: tl.tensor, channels: tl.tensor) -> None:
    """`sums` is [2, parts, channels]."""
    tl.store(sums + tl.program_id(0) * channels + c, first, c < channels)
    tl.store(sums + (tl.program_id(0) + tl.num_programs(0)) * channels + c, second, c < channels)


@triton.jit(do_not_specialize=["size", "each"])
def _part_moments(
    sums: tl.tensor, z: tl.tensor, size: tl.tensor, each: tl.tensor, channels: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """Each part's sum, and its sum of squares about its own mean, which a large mean does not spoil."""
    first, end = _own_rows(size, each)
    c, total, squares = block_of(BLOCK), tl.zeros((ROWS, BLOCK), tl.float32), tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(first, end, ROWS):
        at, inside = _row_cells(start, end, c, channels)
        total += tl.load(z + at, inside, 0.0)
    mean = _column_sums(total) / (end - first)
    for start in range(first, end, ROWS):
        at, inside = _row_cells(start, end, c, channels)
        centred = tl.where(inside, tl.load(z + at, inside, 0.0) - mean, 0.0)
        squares += centred * centred
    _store_pair(sums, _column_sums(total), _column_sums(squares), c, channels)


@triton.jit
def _over_parts(sums: tl.tensor, c: tl.tensor, channels: tl.tensor, BLOCK: tl.constexpr) -> Any:
    total = tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(0, tl.num_programs(0), ROWS):
        at, inside = _row_cells(start, tl.num_programs(0), c, channels)
        total += tl.load(sums + at, inside, 0.0)
    return _column_sums(total)


@triton.jit(do_not_specialize=["size", "each"])
def _react(
    out: tl.tensor,
    moments: tl.tensor,
    sums: tl.tensor,
    z: tl.tensor,
    gain: tl.tensor,
    bias: tl.tensor,
    seed: tl.tensor,
    rate: tl.tensor,
    scale: tl.tensor,
    size: tl.tensor,
    each: tl.tensor,
    channels: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """`moments`, [2, channels], gets the mean and 1 over the deviation."""
    c, count = block_of(BLOCK), tl.num_programs(0)
    mean, between = _over_parts(sums, c, channels, BLOCK) / size, tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(0, count, ROWS):
        at, inside = _row_cells(start, count, c, channels)
        rows = tl.maximum(tl.minimum(size - (start + tl.arange(0, ROWS)) * each, each), 1)[:, None]
        apart = tl.where(inside, tl.load(sums + at, inside, 0.0) / rows - mean, 0.0)
        between += tl.load(sums + count * channels + at, inside, 0.0) + rows * apart * apart
    inverse = tl.rsqrt(_column_sums(between) / size + EPSILON)
    if tl.program_id(0) == 0:
        tl.store(moments + c, mean, c < channels)
        tl.store(moments + channels + c, inverse, c < channels)
    slope, shift = inverse * tl.load(gain + c, c < channels, 0.0), tl.load(bias + c, c < channels, 0.0)
    first, end = _own_rows(size, each)
    for start in range(first, end, ROWS):
        at, inside = _row_cells(start, end, c, channels)
        tl.store(
            out + at, rectified((tl.load(z + at, inside, 0.0) - mean) * slope + shift, at, seed, rate, scale), inside
        )


@triton.jit
def _before_rectifier(given: tl.tuple, start: tl.tensor, end: tl.tensor, c: tl.tensor, channels: tl.tensor) -> Any:
    """The gradient of the norm's output and the standardised input, with their offsets and mask."""
    g, out, z, moments, scale = given
    at, inside = _row_cells(start, end, c, channels)
    passed = tl.where(tl.load(out + at, inside, 0.0) > 0, scale * tl.load(g + at, inside, 0.0), 0.0)
    centred = tl.load(z + at, inside, 0.0) - tl.load(moments + c, c < channels, 0.0)
    return passed, centred * tl.load(moments + channels + c, c < channels, 0.0), at, inside


@triton.jit(do_not_specialize=["size", "each"])
def _part_gradients(
    sums: tl.tensor, given: tl.tuple, size: tl.tensor, each: tl.tensor, channels: tl.tensor, BLOCK: tl.constexpr
) -> None:
    first, end = _own_rows(size, each)
    c, to_gain, to_bias = block_of(BLOCK), tl.zeros((ROWS, BLOCK), tl.float32), tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(first, end, ROWS):
        passed, standard, _at, _inside = _before_rectifier(given, start, end, c, channels)
        to_gain += passed * standard
        to_bias += passed
    _store_pair(sums, _column_sums(to_gain), _column_sums(to_bias), c, channels)


@triton.jit(do_not_specialize=["size", "each"])
def _react_gradients(
    to_z: tl.tensor,
    to_gain: tl.tensor,
    to_bias: tl.tensor,
    sums: tl.tensor,
    given: tl.tuple,
    gain: tl.tensor,
    moments: tl.tensor,
    size: tl.tensor,
    each: tl.tensor,
    channels: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    c = block_of(BLOCK)
    of_gain = _over_parts(sums, c, channels, BLOCK)
    of_bias = _over_parts(sums + tl.num_programs(0) * channels, c, channels, BLOCK)
    if tl.program_id(0) == 0:
        tl.store(to_gain + c, of_gain, c < channels)
        tl.store(to_bias + c, of_bias, c < channels)
    slope = tl.load(gain + c, c < channels, 0.0) * tl.load(moments + channels + c, c < channels, 0.0)
    first, end = _own_rows(size, each)
    for start in range(first, end, ROWS):
        passed, standard, at, inside = _before_rectifier(given, start, end, c, channels)
        tl.store(to_z + at, slope * (passed - of_bias / size - standard * (of_gain / size)), inside)


def _launch(kernel: Any, z: Tensor, out: Tensor, *arguments: object) -> None:
    (count, each), (blocks, block) = parts(len(z)), channel_blocks(z.shape[1])
    launch(kernel, (count, blocks), out, *arguments, len(z), each, z.shape[1], BLOCK=block)


class React(Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, gain: Tensor, bias: Tensor, rate: float) -> Tensor:
        out, moments, ctx.scale = torch.empty_like(z), z.new_empty(2, z.shape[1]), kept_scale(rate)
        _launch(_part_moments, z, sums := z.new_empty(2, parts(len(z))[0], z.shape[1]), z)
        _launch(_react, z, out, moments, sums, z, gain, bias, draw_seed(z, rate), rate, ctx.scale)
        ctx.save_for_backward(out, z, moments, gain)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        out, z, moments, gain = ctx.saved_tensors
        given, to = (dense(gradient), out, z, moments, ctx.scale), [torch.empty_like(each) for each in (z, gain, gain)]
        _launch(_part_gradients, z, sums := z.new_empty(2, parts(len(z))[0], z.shape[1]), given)
        _launch(_react_gradients, z, *to, sums, given, gain, moments)
        return *to, None
