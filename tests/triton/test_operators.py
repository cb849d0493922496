"""Each operator of the Triton backend and its gradients, against the reference in float64."""

import pytest
import torch

from engine.backends.triton import launching, rows
from engine.dynamics.collapsing import CollapsingEdges
from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph
from tests.triton.harness import assert_matches_reference

SIZE = 40


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that a small graph has hubs and giants."""
    monkeypatch.setattr(rows, "SHORT", 8)
    monkeypatch.setattr(rows, "PIECE", 20)
    torch.manual_seed(0)


def signed_graph(like, kind):
    """Node 0 is a giant and node 1 a hub. The last four have no edge, and the last three may be CNs."""
    size, random = len(like), torch.Generator().manual_seed(1)
    pairs = [(0, j) for j in range(2, 36)] + [(1, j) for j in range(2, 19)] + [(j, j + 1) for j in range(2, 30)]
    edges = torch.tensor(pairs, device=like.device).T[:, : 0 if kind == "edgeless" else None]
    graph = Graph.weighted(size, edges, (torch.rand(edges.shape[1], generator=random) + 0.5).to(like))
    if kind in ("plain", "edgeless"):
        return SignedGraph(graph, graph.weight)
    weight = graph.weight * torch.randint(-1, 2, graph.weight.shape, generator=random).to(like)
    if kind == "signed":
        return SignedGraph(graph, weight)
    cns = torch.tensor([size - 3, size - 2, size - 1] if kind == "cns" else [0, 7, size - 1])
    members = torch.tensor([1, 2, 4, *range(8, size - 3)])
    classes = 3 if kind == "cns" else 18
    lists = cns, torch.tensor([0, 1, classes - 1]), members, torch.randint(classes, members.shape, generator=random)
    joined = (torch.rand(len(members), generator=random) < 0.6).to(like)
    block = CollapsingEdges(*(each.to(like.device) for each in lists), joined, classes, linked=kind == "linked")
    return SignedGraph(graph, weight, block)


@pytest.mark.parametrize(("kind", "width", "step"), [("plain", 70, 1), ("edgeless", 1, 0.5), ("cns", 5, 0.3)])
def test_propagation(kind, width, step):
    assert_matches_reference(lambda b, x: b.propagate(signed_graph(x, kind), x, step), torch.randn(SIZE, width))


def test_diffusion():
    inputs = torch.randn(100, 3), torch.rand(3)
    assert_matches_reference(lambda b, x, share: b.diffuse(signed_graph(x, "linked"), x, share), *inputs)


@pytest.mark.parametrize("operator", ["sum_neighbours", "collapsing_force"])
def test_other_products(operator):
    assert_matches_reference(lambda b, x: getattr(b, operator)(signed_graph(x, "linked"), x), torch.randn(SIZE, 17))


@pytest.mark.parametrize(
    ("kind", "shape", "product"),
    [("cns", (SIZE, 2, 3), False), ("linked", (80, 1, 65), True), ("edgeless", (3, 1, 1), False)],
)
def test_attention(kind, shape, product):
    def attended(backend, h, query, key):
        return backend.self_attend(signed_graph(h, kind), h, query, key, product)

    vectors = torch.randn(2, *shape[1:]) / shape[2] ** 0.5
    assert_matches_reference(attended, torch.randn(shape).flatten(1), *vectors)


def test_attention_with_scores_that_would_overflow():
    inputs = torch.randn(SIZE, 1, 2), *(60 * torch.randn(2, SIZE, 1))
    assert_matches_reference(
        lambda b, x, q, k: b.attend(signed_graph(x, "cns"), x, q, k, False), *inputs, tolerance=2e-4
    )


def test_transport():
    inputs = 3 * torch.randn(3, SIZE, 5)
    assert_matches_reference(lambda b, u, *velocity: b.transport(signed_graph(u, "plain").graph, u, *velocity), *inputs)


@pytest.mark.parametrize("shape", [(150, 70), (1, 1)])
def test_reaction(shape):
    inputs = 30 + torch.randn(shape) + torch.linspace(0, 2, shape[0])[:, None], *torch.randn(2, shape[1])
    assert_matches_reference(lambda b, *given: b.react(*given, 0.0), *inputs)


@pytest.mark.parametrize("strength", [0.7, 1000])
def test_double_well(strength):
    assert_matches_reference(lambda b, u: b.potential("double-well", u, strength, 0.5), torch.randn(SIZE, 15))
