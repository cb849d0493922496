"""Graphs in the form that the kernels read.

A pattern lives exactly as long as its graph, so that none is freed while a recorded CUDA graph still reads it.
"""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from engine.backends.triton.launching import dense
from engine.backends.triton.rows import Rows, multiply
from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph


class Block(NamedTuple):
    """`CollapsingEdges`. The kernels number its nodes as one list: first the CNs, and then the members."""

    cns: Tensor
    cn_class: Tensor
    members: Tensor
    member_class: Tensor
    joined: Tensor
    cn_count: int
    size: int
    linked: int


class GraphPattern:
    """What stays the same for a whole run. Making it waits for the device."""

    def __init__(self, graph: Graph) -> None:
        self.rows = Rows(graph.size, torch.cat([graph.source, graph.target]), torch.cat([graph.target, graph.source]))
        self.edge = self.rows.order % max(len(graph.source), 1)  # of each entry
        self.weights = dense(graph.weight).index_select(0, self.edge)  # the entries of A
        self.scale = dense(graph.scale).flatten()
        self.ones = torch.ones_like(self.scale)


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
            lists = edges.cns, edges.cn_class, edges.members, edges.member_class
            cns, cn_class, members, member_class = (each.long().contiguous() for each in lists)
            counts = len(cns), len(cns) + len(members), int(edges.linked)
            self.block = Block(cns, cn_class, members, member_class, dense(edges.joined), *counts)
            self.classes, self.collapsing_degree = edges.classes, dense(signed.collapsing_degree)
            degree = degree + self.collapsing_degree
        if degree is not signed.graph.degree:
            self.scale = dense(degree + 1).rsqrt()

    @cached_property
    def entries(self) -> Tensor:
        """Of AS, for the graph's own edges."""
        return self.weights * self.scale.index_select(0, self.rows.columns)


_graphs: WeakKeyDictionary[Graph, GraphPattern] = WeakKeyDictionary()
_signed_graphs: WeakKeyDictionary[SignedGraph, SignedPattern] = WeakKeyDictionary()


def graph_pattern(graph: Graph) -> GraphPattern:
    return _graphs.get(graph) or _graphs.setdefault(graph, GraphPattern(graph))


def signed_pattern(signed: SignedGraph, x: Tensor) -> SignedPattern:
    """For an operator on x."""
    assert x.shape[0] == signed.graph.size, "a kernel would read past the end"
    return _signed_graphs.get(signed) or _signed_graphs.setdefault(signed, SignedPattern(signed))
