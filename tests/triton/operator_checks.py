"""The Triton operators and their gradients, against the reference. They need no pytest, so a bare GPU can run them."""

from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from engine.backends.triton import rows
from engine.backends.triton.backend import TritonBackend
from engine.dynamics.collapsing import CollapsingEdges
from engine.dynamics.constants import constant
from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph
from tests.graphs import in_training, network_on, random_data
from tests.triton.harness import assert_matches_reference, outcome

SIZE = 40


@contextmanager
def small_limits(**others):
    """So that a small graph has hubs and giants."""
    with patch.multiple(rows, SHORT=8, PIECE=20, **others):
        torch.manual_seed(0)
        yield


def signed_graph(like, kind, cns=3):
    """Node 0 is a giant and node 1 a hub. Those from 36 on have no edge. Linked CNs include the giant."""
    size, random = len(like), torch.Generator().manual_seed(1)
    pairs = [(0, j) for j in range(2, 36)] + [(1, j) for j in range(2, 19)] + [(j, j + 1) for j in range(2, 30)]
    edges = torch.tensor(pairs, device=like.device).T[:, : 0 if kind == "edgeless" else None]
    graph = Graph.weighted(size, edges, (torch.rand(edges.shape[1], generator=random) + 0.5).to(like))
    if kind in ("plain", "edgeless"):
        return SignedGraph(graph, graph.weight)
    weight = graph.weight * torch.randint(-1, 2, graph.weight.shape, generator=random).to(like)
    chosen, members = torch.arange(size - cns, size), torch.tensor([1, 2, 4, *range(8, size - cns)])
    linked, classes = kind == "linked", 18 if kind == "linked" else 3
    chosen[0] *= not linked
    cn_class, member_class = (torch.randint(classes, x.shape, generator=random) for x in (chosen, members))
    joined = (torch.rand(len(members), generator=random) < 0.6).to(like)
    lists = (each.to(like.device) for each in (chosen, cn_class, members, member_class))
    return SignedGraph(graph, weight, CollapsingEdges(*lists, joined, classes, linked))


def propagation(kind, width, step, _):
    assert_matches_reference(lambda b, x: b.propagate(signed_graph(x, kind), x, step), torch.randn(SIZE, width))


def diffusion(_):
    inputs = torch.randn(70, 3), torch.rand(3)
    assert_matches_reference(lambda b, x, share: b.diffuse(signed_graph(x, "linked"), x, share), *inputs)


def neighbours_mean(_):
    def mean(backend, x):
        signed = signed_graph(x, "cns")
        return backend.sum_neighbours(signed, x) / (1 + backend.degree(signed)[:, None])

    with small_limits(NARROW=0):  # so that the entries are numbered in 64 bits
        assert_matches_reference(mean, torch.randn(SIZE, 2))


def force(_):
    assert_matches_reference(lambda b, u: b.collapsing_force(signed_graph(u, "linked", 66), u), torch.randn(150, 17))


def attention(kind, cns, shape, product, _):
    def attended(backend, h, query, key):
        return backend.self_attend(signed_graph(h, kind, cns), h, query, key, product)

    vectors = torch.randn(2, *shape[1:]) / shape[2] ** 0.5
    assert_matches_reference(attended, torch.randn(shape).flatten(1), *vectors)


def attention_with_huge_scores(_):
    inputs = torch.randn(SIZE, 1, 2), 100 * torch.randint(-3, 4, (SIZE, 1)) + torch.randn(SIZE, 1)
    assert_matches_reference(lambda b, x, s: b.attend(signed_graph(x, "cns"), x, s, s, False), *inputs, tolerance=2e-4)


def transport(_):
    inputs = 3 * torch.randn(3, SIZE, 5)
    assert_matches_reference(lambda b, u, *velocity: b.transport(signed_graph(u, "plain").graph, u, *velocity), *inputs)


def reaction(size, width, _):
    """The mean is large, and differs from part to part."""
    z = 30 + torch.randn(size, width) + torch.linspace(0, 2, size)[:, None]
    assert_matches_reference(lambda b, *given: b.react(*given, 0.0), z, *torch.randn(2, width))


def double_well(strength, _):
    u = torch.randn(SIZE, 15).sign() * (0.1 + torch.rand(SIZE, 15))
    assert_matches_reference(lambda b, u: u + b.potential("double-well", u, strength, 0.5), u)


def sparse_features(device):
    x = torch.randn(SIZE, 90) * (torch.rand(SIZE, 90) < 0.04)
    x[:, 3], x[5], x[:, 7] = 1, 0, 0
    assert_matches_reference(lambda b, weight: b.encode(constant(x.to(weight)), weight, 0.0), torch.randn(90, 3))

    x, weight = constant(x.to(device)), torch.eye(90, device=device)[:, :16].requires_grad_()
    out = TritonBackend().encode(x, weight, 0.5)
    assert type(out.grad_fn).__name__ == "EncodeBackward"
    assert_close(out, 2 * x[:, :16] * (out != 0))
    assert 0.3 < out.count_nonzero() / x[:, :16].count_nonzero() < 0.7
    direction = torch.randn_like(out)
    assert_close(torch.autograd.grad(out, weight, direction)[0][:16], out.T @ direction)


def dropout(operator, device):
    """The output is the one without dropout times a mask, which is new in each call, and the same when recomputed."""
    x, direction = torch.randn(2, 64, 16, device=device)
    backend, ones = TritonBackend(), torch.ones(16, device=device)
    run = partial(backend.drop, rectify=True) if operator == "drop" else lambda x, r: backend.react(x, ones, ones, r)
    plain, out = run(x.requires_grad_(), 0.0), checkpoint(run, x, 0.25, use_reentrant=False)
    assert 0.68 < out.count_nonzero() / plain.count_nonzero() < 0.82
    assert not torch.equal(out, run(x, 0.25))
    masked = plain * (out != 0) / 0.75
    assert_close(out, masked)
    assert_close(*(torch.autograd.grad(each, x, direction)[0] for each in (out, masked)))
    assert run(torch.full_like(x, torch.nan), 0.25).isnan().all()


def model(settings, device):
    """In training, with the same masks of labels and edges."""
    data, results = random_data(size=14, density=0.3), []
    for backend in ("triton", "reference"):
        network = network_on(data, device, **settings, layers=2, dropout=0, backend=backend)
        for parameter in network.parameters():  # some start at zero
            parameter.data += 0.1 * torch.randn_like(parameter)
        out = in_training(network)()
        assert isinstance(network._graphs.latest.backend, TritonBackend) == (backend == "triton")
        gradients = torch.autograd.grad(out.square().mean(), list(network.parameters()), materialize_grads=True)
        results.append([out, *gradients])
    assert_close(*results, rtol=1e-3, atol=1e-5)


def large_graph(device, size=30_000, width=64):
    """Too slow for the interpreter, which has no races to find either. Node 0 is joined to all the others."""
    torch.manual_seed(0)
    star = torch.stack([torch.zeros(size - 1, dtype=torch.long), torch.arange(1, size)])
    edges = torch.cat([star, (size * torch.rand(2, 4 * size) ** 2).long()], dim=1).to(device)
    weight, nodes = torch.rand(edges.shape[1]) + 0.5, torch.arange(size, device=device)
    cns, members = nodes[-20:], nodes[: size // 2]

    def compute(backend, x, share, scores):
        graph = Graph.weighted(size, edges, weight.to(x))
        block = CollapsingEdges(cns, cns % 5, members, members % 5, (members % 3 > 0).to(x), 5)
        signed = SignedGraph(graph, -graph.weight, block)
        attended = backend.attend(signed, x[:, None], scores, scores, False)[:, 0]
        return backend.diffuse(signed, x, share) + backend.transport(graph, x, x, x) + attended

    off_the_kink = torch.randint(-16, 16, (size, 1)) / 8 + 1 / 32
    inputs = torch.randn(size, width), torch.rand(width), off_the_kink
    assert_matches_reference(compute, *inputs, tolerance=2e-4)
    assert_close(*(outcome(compute, TritonBackend(), inputs) for _ in range(2)), rtol=0, atol=0)


MODELS = [
    {"model": "uygcn", "cns_per_class": 2, "label_edges": "signed"},
    {"model": "uygat", "cns_per_class": 1, "cn_source": "picked"},
    {"model": "mix-adr"},
    {"model": "gat", "cns_per_class": 1, "heads": 2, "edge_dropout": 0.3},
]
_CASES = {
    "propagation": partial(propagation, "plain", 70, 1),
    "propagation without edges": partial(propagation, "edgeless", 1, 0.5),
    "propagation with CNs": partial(propagation, "cns", 5, 0.3),
    "diffusion": diffusion,
    "sum of the neighbours": neighbours_mean,
    "force of the CNs": force,
    "attention with two heads": partial(attention, "cns", 3, (SIZE, 2, 3), False),
    "attention by products": partial(attention, "linked", 17, (72, 1, 65), True),
    "attention without edges": partial(attention, "edgeless", 0, (3, 1, 1), False),
    "attention with huge scores": attention_with_huge_scores,
    "transport": transport,
    "reaction": partial(reaction, 150, 70),
    "reaction of many nodes": partial(reaction, 2100, 1),
    "reaction of one node": partial(reaction, 1, 2),
    "double well": partial(double_well, 0.7),
    "steep double well": partial(double_well, 1000),
    "sparse features": sparse_features,
    "dropout": partial(dropout, "drop"),
    "dropout of the reaction": partial(dropout, "react"),
} | {settings["model"]: partial(model, settings) for settings in MODELS}
CHECKS = {name: small_limits()(check) for name, check in _CASES.items()}
"""Each takes the device. Only a GPU should be given `large_graph` too."""
