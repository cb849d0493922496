"""Softmax attention over a graph's own edges, and its gradients. Only each row's log-normaliser is kept.

The share of j in row i is exp(LeakyReLU(query_i + key_j) − log_total_i). Values are [nodes, heads × channels], with a
multiple of WIDTH channels, and scores are [nodes, heads].
"""

from math import inf, log
from typing import Any, NamedTuple

import numpy as np
from numba import float32

from engine.backends.numba.kernels.arguments import Floats, Matrix
from engine.backends.numba.kernels.lanes import WIDTH, load, prefetch, store, total, where_positive, zeros
from engine.backends.numba.kernels.launch import Kernel, helper
from engine.backends.numba.kernels.rows import CHUNK, Rows, upcoming
from engine.backends.numba.kernels.sigmoids import exponential
from engine.backends.numba.kernels.tiles import bounds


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
    """Adds to `to_h`. The range counts parts, and a row of `sums` gets its part's gradients of `query` and `key`."""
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
                through_scores = asked * load(query, head, c) + offered * load(key, head, c)
                store(to_h, i, column, load(to_h, i, column) + through_scores)
            store(sums, part, column, to_query)
            store(sums, part, heads * width + column, to_key)


@helper
def _per_entry(count: int, rows: Rows, begin: int, end: int) -> Any:
    """Room for `count` numbers for each entry of these rows, and for the lanes that overshoot the last."""
    return np.empty((count, rows.starts[end] - rows.starts[begin] + WIDTH), np.float32)


@helper
def _weigh(begin: int, end: int, head: int, rows: Rows, factor: Floats, scores: Scores, room: Any) -> None:
    """Each entry's exp(score − its row's peak), and that times its factor. `log_total` gets the peaks."""
    base = rows.starts[begin]
    for i in range(begin, end):
        query, peak = scores.query[i, head], float32(-inf)
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            raw, signed = query + scores.key[rows.columns[entry], head], factor[rows.slots[entry]]
            room[0, entry - base], room[1, entry - base] = (leaky := raw * slope_at(raw, scores)), signed
            peak = max(peak, leaky if signed else float32(-inf))
        scores.log_total[i, head] = peak
        for entry in range(rows.starts[i], rows.starts[i + 1], WIDTH):
            store(room, 2, entry - base, zeros() + peak)
    for e in range(0, rows.starts[end] - base, WIDTH):
        weight = where_positive(abs(load(room, 1, e)), exponential(load(room, 0, e) - load(room, 2, e)), 0)
        store(room, 0, e, weight)
        store(room, 1, e, weight * load(room, 1, e))


@Kernel
def attend(first: int, last: int, rows: Rows, factor: Floats, scores: Scores, x: Matrix, out: Matrix) -> None:
    """out_i = Σ_j factor_ij share_ij x_j, and `log_total`. An entry whose factor is 0 is no edge."""
    heads = scores.query.shape[1]
    width = x.shape[1] // heads
    for begin in range(first, last, CHUNK):
        end, base = min(begin + CHUNK, last), rows.starts[begin]
        room = _per_entry(3, rows, begin, end)
        for head in range(heads):
            _weigh(begin, end, head, rows, factor, scores, room)
            for i in range(begin, end):
                weights = float32(0)
                for c in range(head * width, (head + 1) * width, WIDTH):
                    gathered, weights = zeros(), float32(0)
                    for entry in range(rows.starts[i], rows.starts[i + 1]):
                        prefetch(x, upcoming(rows.columns, entry), c)
                        weights += room[0, entry - base]
                        gathered += room[1, entry - base] * load(x, rows.columns[entry], c)
                    store(out, i, c, (float32(1) / weights if weights else weights) * gathered)
                scores.log_total[i, head] += log(weights)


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


@helper
def _share_both_ways(begin: int, end: int, head: int, rows: Rows, factor: Floats, scores: Scores, room: Any) -> None:
    """For each entry ij: the share of j in i times its slope, the same of i in j, factor × share_ji, and the factor."""
    base = rows.starts[begin]
    for i in range(begin, end):
        query, key, log_total = scores.query[i, head], scores.key[i, head], scores.log_total[i, head]
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            j, e = rows.columns[entry], entry - base
            room[0, e], room[1, e] = query + scores.key[j, head], scores.query[j, head] + key
            room[2, e], room[3, e], room[4, e] = log_total, factor[rows.slots[entry]], scores.log_total[j, head]
    for e in range(0, rows.starts[end] - base, WIDTH):
        heard, told, signed = load(room, 0, e), load(room, 1, e), load(room, 3, e)
        heard_slope = where_positive(heard, 1, scores.negative_slope)
        told_slope = where_positive(told, 1, scores.negative_slope)
        heard_share = where_positive(abs(signed), exponential(heard * heard_slope - load(room, 2, e)), 0)
        told_share = where_positive(abs(signed), exponential(told * told_slope - load(room, 4, e)), 0)
        store(room, 0, e, heard_slope * heard_share)
        store(room, 1, e, told_slope * told_share)
        store(room, 2, e, signed * told_share)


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
    for begin in range(first, last, CHUNK):
        end, base = min(begin + CHUNK, last), rows.starts[begin]
        room = _per_entry(5, rows, begin, end)
        for head in range(heads):
            _share_both_ways(begin, end, head, rows, factor, scores, room)
            for i in range(begin, end):
                to_query = to_key = zeros()
                query_offset = key_offset = float32(0)
                for c in range(head * width, (head + 1) * width, WIDTH):
                    heard = told = to_x = zeros()
                    query_offset = key_offset = float32(0)
                    for entry in range(rows.starts[i], rows.starts[i + 1]):
                        prefetch(x, upcoming(rows.columns, entry), c)
                        prefetch(g, upcoming(rows.columns, entry), c)
                        j, e = rows.columns[entry], entry - base
                        heard += room[3, e] * room[0, e] * load(x, j, c)
                        told += room[3, e] * room[1, e] * load(g, j, c)
                        to_x += room[2, e] * load(g, j, c)
                        query_offset += room[0, e]
                        key_offset += room[1, e] * mean[j, head]
                    store(to.x, i, c, to_x)
                    to_query += heard * load(g, i, c)
                    to_key += told * load(x, i, c)
                to.query[i, head] = total(to_query) - query_offset * mean[i, head]
                to.key[i, head] = total(to_key) - key_offset
