"""Attention over the dense block of the CNs' edges, at a cost of (near + far) × channels and two sorts.

On each side of LeakyReLU's kink, exp(slope (query + key)) is a product of one factor for each end. With the nodes in
order of score, those on one side of the kink form a growing prefix, so running class sums serve every node in turn.
Both factors are taken relative to the largest key, which keeps each of them at or below 1.
The range of both kernels counts heads.
"""

from math import exp, log
from typing import Any

import numpy as np
from numba import float32

from engine.backends.numba.kernels.arguments import Indices, Matrix
from engine.backends.numba.kernels.attention import Gradients, Scores, slope_at
from engine.backends.numba.kernels.lanes import WIDTH, load, store, total, zeros
from engine.backends.numba.kernels.launch import Kernel, helper
from engine.backends.numba.kernels.products import Block


@helper
def _by_score(nodes: Indices, score: Matrix, head: int) -> tuple[Any, Any]:
    """The nodes and their scores, in rising order."""
    values = np.empty(len(nodes), np.float32)
    for position, node in enumerate(nodes):
        values[position] = score[node, head]
    order = np.argsort(values, kind="mergesort")
    return nodes[order], values[order]


@helper
def _sweep(
    block: Block, listeners: Any, speakers: Any, above: bool, weights: Any, masses: Any, x: Matrix, start: int, out: Any
) -> Any:
    """For each listener, two sums over the speakers whose score plus its own is above 0, or else is not.

    `out` gets Σ sign · weight · x, for the channels from `start` on. The result is Σ weight · mass.
    """
    (near, near_score), (far, far_score) = listeners, speakers
    everyone, mass, taken = block.classes, 0.0, 0
    sums, heard_mass = np.zeros((everyone + 1, out.shape[1]), np.float32), np.empty(len(near), np.float32)
    for turn in range(len(near)):
        a = turn if above else len(near) - 1 - turn
        while taken < len(far):
            b = len(far) - 1 - taken if above else taken
            if (near_score[a] + far_score[b] > 0) != above:
                break
            mass, taken = mass + weights[b] * masses[b], taken + 1
            for c in range(0, out.shape[1], WIDTH):
                said = weights[b] * load(x, far[b], start + c)
                store(sums, block.label[far[b]], c, load(sums, block.label[far[b]], c) + said)
                store(sums, everyone, c, load(sums, everyone, c) + said)
        heard_mass[a] = mass
        for c in range(0, out.shape[1], WIDTH):
            store(out, a, c, 2 * load(sums, block.label[near[a]], c) - load(sums, everyone, c))
    return heard_mass


@helper
def _factors(near: Any, far: Any, slope: float, log_total: Matrix, head: int) -> tuple[Any, Any]:
    """The share of far node b in near node a is the product of their factors."""
    (nodes, query), key = near, far[1]
    of_near, of_far = np.empty(len(query), np.float32), np.empty(len(key), np.float32)
    for a, node in enumerate(nodes):
        of_near[a] = exp(slope * (query[a] + key[-1]) - log_total[node, head])
    for b in range(len(key)):
        of_far[b] = exp(slope * (key[b] - key[-1]))
    return of_near, of_far


@helper
def _add_row(out: Matrix, node: int, start: int, factor: float, rows: Any, row: int) -> None:
    for c in range(0, rows.shape[1], WIDTH):
        store(out, node, start + c, load(out, node, start + c) + factor * load(rows, row, c))


@helper
def _scale_row(out: Matrix, node: int, start: int, width: int, factor: float) -> None:
    for c in range(start, start + width, WIDTH):
        store(out, node, c, factor * load(out, node, c))


@helper
def _row_product(x: Matrix, node: int, start: int, rows: Any, row: int) -> float:
    products = zeros()
    for c in range(0, rows.shape[1], WIDTH):
        products += load(x, node, start + c) * load(rows, row, c)
    return total(products)


@Kernel
def merge_block(first: int, last: int, block: Block, scores: Scores, x: Matrix, out: Matrix) -> None:
    """Widen the softmax that `out` and `log_total` hold by the block's edges."""
    width, log_total = x.shape[1] // scores.query.shape[1], scores.log_total
    heard, ones = np.empty((len(block.near), width), np.float32), np.ones(len(block.far), np.float32)
    for head in range(first, last):
        near, far = _by_score(block.near, scores.query, head), _by_score(block.far, scores.key, head)
        shares = np.empty(len(block.near), np.float32)
        for a, node in enumerate(near[0]):
            top = near[1][a] + far[1][-1]
            peak = max(log_total[node, head], top * slope_at(top, scores))
            shares[a], log_total[node, head] = exp(log_total[node, head] - peak), peak
            _scale_row(out, node, head * width, width, shares[a])
        for above in (True, False):
            of_near, of_far = _factors(near, far, float32(1) if above else scores.negative_slope, log_total, head)
            mass = _sweep(block, near, far, above, of_far, ones, x, head * width, heard)
            for a, node in enumerate(near[0]):
                shares[a] += of_near[a] * mass[a]
                _add_row(out, node, head * width, of_near[a], heard, a)
        for a, node in enumerate(near[0]):
            log_total[node, head] += log(shares[a])
            _scale_row(out, node, head * width, width, float32(1) / shares[a])


@Kernel
def add_block_gradients(
    first: int, last: int, block: Block, scores: Scores, x: Matrix, g: Matrix, mean: Matrix, to: Gradients
) -> None:
    """Add what the block's edges give to the gradients. The arguments are those of `attend_gradients`."""
    width, ones = x.shape[1] // scores.query.shape[1], np.ones(len(block.far), np.float32)
    heard, told = np.empty((len(block.near), width), np.float32), np.empty((len(block.far), width), np.float32)
    for head in range(first, last):
        near, far = _by_score(block.near, scores.query, head), _by_score(block.far, scores.key, head)
        start, means = head * width, np.empty(len(block.near), np.float32)
        for a, node in enumerate(near[0]):
            means[a] = mean[node, head]
        for above in (True, False):
            slope = float32(1) if above else scores.negative_slope
            of_near, of_far = _factors(near, far, slope, scores.log_total, head)
            mass = _sweep(block, near, far, above, of_far, ones, x, start, heard)
            for a, node in enumerate(near[0]):
                change = _row_product(g, node, start, heard, a) - means[a] * mass[a]
                to.query[node, head] += slope * of_near[a] * change
            mass = _sweep(block, far, near, above, of_near, means, g, start, told)
            for b, node in enumerate(far[0]):
                to.key[node, head] += slope * of_far[b] * (_row_product(x, node, start, told, b) - mass[b])
                _add_row(to.x, node, start, of_far[b], told, b)
