"""Softmax attention over a graph's own edges, and its gradients. Only each row's log-normaliser is kept.

The share of j in row i is exp(LeakyReLU(query_i + key_j) − log_total_i). Values are [nodes, heads × channels], with a
multiple of WIDTH channels, and scores are [nodes, heads].
"""

from math import exp, inf, log
from typing import NamedTuple

from numba import float32

from engine.kernels.arguments import Floats, Matrix
from engine.kernels.lanes import WIDTH, load, store, total, zeros
from engine.kernels.launch import Kernel, helper
from engine.kernels.rows import Rows
from engine.kernels.tiles import bounds


class Scores(NamedTuple):
    query: Matrix
    key: Matrix
    log_total: Matrix
    negative_slope: float


class Gradients(NamedTuple):
    x: Matrix
    query: Matrix
    key: Matrix


@helper
def slope_at(raw: float, scores: Scores) -> float:
    """LeakyReLU(raw) is raw times this."""
    return float32(1) if raw > 0 else scores.negative_slope


@Kernel
def score(first: int, last: int, h: Matrix, query: Matrix, key: Matrix, queries: Matrix, keys: Matrix) -> None:
    """The products of each node's channels with their head's row of `query`, and of `key`."""
    heads, width = query.shape
    for i in range(first, last):
        for head in range(heads):
            asked = offered = zeros()
            for c in range(0, width, WIDTH):
                asked += load(h, i, head * width + c) * load(query, head, c)
                offered += load(h, i, head * width + c) * load(key, head, c)
            queries[i, head], keys[i, head] = total(asked), total(offered)


@Kernel
def score_gradients(
    first: int,
    last: int,
    h: Matrix,
    query: Matrix,
    key: Matrix,
    to_queries: Matrix,
    to_keys: Matrix,
    to_h: Matrix,
    sums: Matrix,
) -> None:
    """The range counts parts. A row of `sums` gets its part's share of the gradient of `query`, and then of `key`."""
    heads, width = query.shape
    for part in range(first, last):
        begin, end = bounds(part, len(sums), len(h))
        for column in range(0, heads * width, WIDTH):
            head, c = divmod(column, width)
            to_query = to_key = zeros()
            for i in range(begin, end):
                asked, offered = to_queries[i, head], to_keys[i, head]
                to_query += asked * load(h, i, column)
                to_key += offered * load(h, i, column)
                store(to_h, i, column, asked * load(query, head, c) + offered * load(key, head, c))
            store(sums, part, column, to_query)
            store(sums, part, heads * width + column, to_key)


@Kernel
def attend(first: int, last: int, rows: Rows, factor: Floats, scores: Scores, x: Matrix, out: Matrix) -> None:
    """out_i = Σ_j factor_ij share_ij x_j, and `log_total`. An entry whose factor is 0 is no edge."""
    heads = scores.query.shape[1]
    width = x.shape[1] // heads
    for i in range(first, last):
        entries = range(rows.starts[i], rows.starts[i + 1])
        for head in range(heads):
            channels = range(head * width, (head + 1) * width, WIDTH)
            query, top_key = scores.query[i, head], float32(-inf)
            for entry in entries:
                if factor[rows.slots[entry]]:
                    top_key = max(top_key, scores.key[rows.columns[entry], head])
            peak, weights = (query + top_key) * slope_at(query + top_key, scores), float32(0)
            for c in channels:
                store(out, i, c, zeros())
            for entry in entries:
                signed = factor[rows.slots[entry]]
                if signed != 0:
                    j = rows.columns[entry]
                    raw = query + scores.key[j, head]
                    weight = exp(raw * slope_at(raw, scores) - peak)
                    weights += weight
                    for c in channels:
                        store(out, i, c, load(out, i, c) + signed * weight * load(x, j, c))
            scores.log_total[i, head] = peak + log(weights)
            if weights:
                for c in channels:
                    store(out, i, c, float32(1) / weights * load(out, i, c))


@Kernel
def head_products(first: int, last: int, a: Matrix, b: Matrix, out: Matrix) -> None:
    """out[i, head] = a_i · b_i over that head's channels."""
    width = a.shape[1] // out.shape[1]
    for i in range(first, last):
        for head in range(out.shape[1]):
            products = zeros()
            for c in range(head * width, (head + 1) * width, WIDTH):
                products += load(a, i, c) * load(b, i, c)
            out[i, head] = total(products)


@Kernel
def attend_gradients(
    first: int,
    last: int,
    rows: Rows,
    factor: Floats,
    scores: Scores,
    x: Matrix,
    g: Matrix,
    mean: Matrix,
    to: Gradients,
) -> None:
    """g is the output's gradient, and `mean` holds g_i · out_i. The pattern is symmetric, so row i also finds its
    listeners among its columns.
    """
    heads = scores.query.shape[1]
    width = x.shape[1] // heads
    for i in range(first, last):
        for head in range(heads):
            channels = range(head * width, (head + 1) * width, WIDTH)
            for c in channels:
                store(to.x, i, c, zeros())
            query_lanes = key_lanes = zeros()
            query_offset = key_offset = float32(0)
            for entry in range(rows.starts[i], rows.starts[i + 1]):
                signed = factor[rows.slots[entry]]
                if signed != 0:
                    j = rows.columns[entry]
                    heard = scores.query[i, head] + scores.key[j, head]
                    told = scores.query[j, head] + scores.key[i, head]
                    heard_slope, told_slope = slope_at(heard, scores), slope_at(told, scores)
                    heard_share = exp(heard * heard_slope - scores.log_total[i, head])
                    told_share = exp(told * told_slope - scores.log_total[j, head])
                    query_offset += heard_slope * heard_share * mean[i, head]
                    key_offset += told_slope * told_share * mean[j, head]
                    heard_products = told_products = zeros()
                    for c in channels:
                        g_j = load(g, j, c)
                        heard_products += load(g, i, c) * load(x, j, c)
                        told_products += g_j * load(x, i, c)
                        store(to.x, i, c, load(to.x, i, c) + signed * told_share * g_j)
                    query_lanes += signed * heard_slope * heard_share * heard_products
                    key_lanes += signed * told_slope * told_share * told_products
            to.query[i, head], to.key[i, head] = total(query_lanes) - query_offset, total(key_lanes) - key_offset
