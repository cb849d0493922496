"""Graphs in the form that the kernels read.

A pattern lives exactly as long as its graph, so that none is freed while a recorded CUDA graph still reads it.
"""

from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from engine.backends.triton.block import Block, block_degree, block_for
from engine.backends.triton.launching import dense
from engine.backends.triton.rows import Rows, multiply
from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph


class GraphPattern:
    """What stays the same for a whole run. Making it waits for the device."""

    def __init__(self, graph: Graph) -> None:
        self.rows = Rows(graph.size, torch.cat([graph.source, graph.target]), torch.cat([graph.target, graph.source]))
        self.edge = self.rows.order % max(len(graph.source), 1)  # of each entry
        self.weights = dense(graph.weight).index_select(0, self.edge)  # the entries of A
        self.scale = dense(graph.scale).flatten()
        self.ones = torch.ones_like(self.scale)

    @cached_property
    def entries(self) -> Tensor:
        """Those of AS."""
        return self.weights * self.scale.index_select(0, self.rows.columns)


class SignedPattern:
    """What label masking and edge dropout change from pass to pass. Making it never waits for the device."""

    def __init__(self, signed: SignedGraph) -> None:
        self.graph = graph = graph_pattern(signed.graph)
        self.rows, self.weights, self.scale = graph.rows, graph.weights, graph.scale
        self.block: Block | None = None
        degree = signed.graph.degree
        if signed.weight is not signed.graph.weight:
            self.weights = dense(signed.weight).index_select(0, graph.edge)
            degree = multiply(self.rows, self.weights.abs(), graph.ones[:, None]).flatten()
        if edges := signed.collapsing:
            self.block, self.classes = block_for(edges), edges.classes
            self.collapsing_degree = block_degree(self.block, len(degree))
            degree = degree + self.collapsing_degree
        self.degree = degree
        if degree is not signed.graph.degree:
            self.scale = dense(degree + 1).rsqrt()

    @cached_property
    def entries(self) -> Tensor:
        """Of AS, for the graph's own edges."""
        is_plain = self.scale is self.graph.scale
        return self.graph.entries if is_plain else self.weights * self.scale.index_select(0, self.rows.columns)

    @cached_property
    def signs(self) -> Tensor:
        return self.weights.sign()

    @cached_property
    def partial_spans(self) -> Tensor:
        """For `block_attention` to fill. A node without CN edges keeps its zeros."""
        return self.rows.columns.new_zeros(self.rows.size, 2)


_graphs: WeakKeyDictionary[Graph, GraphPattern] = WeakKeyDictionary()
_signed_graphs: WeakKeyDictionary[SignedGraph, SignedPattern] = WeakKeyDictionary()


def graph_pattern(graph: Graph) -> GraphPattern:
    return _graphs.get(graph) or _graphs.setdefault(graph, GraphPattern(graph))


def signed_pattern(signed: SignedGraph, x: Tensor) -> SignedPattern:
    """For an operator on x."""
    assert x.shape[0] == signed.graph.size, "a kernel would read past the end"
    return _signed_graphs.get(signed) or _signed_graphs.setdefault(signed, SignedPattern(signed))
