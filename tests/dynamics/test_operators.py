"""The graph operators and the potentials, against PyG, SciPy and dense matrices."""

import pytest
import torch
from scipy.integrate import solve_ivp
from torch.testing import assert_close
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_dense_adj, to_undirected

from engine.dynamics.fluxes import advection_flux
from engine.dynamics.graph import Graph
from engine.dynamics.potentials import double_well, harmonic
from engine.dynamics.signed import SignedGraph
from tests import dense
from tests.graphs import random_graph, random_signed


def test_gradient_average_and_divergence():
    graph, identity = random_graph(), torch.eye(12).double()
    gradient, average = dense.gradient_and_average(graph)
    assert_close(graph.gradient(identity), gradient)
    assert_close(graph.average(identity), average)
    assert_close(graph.divergence(torch.eye(len(gradient)).double()), gradient.T)


def test_the_divergence_of_the_gradient_is_the_identity_less_pygs_propagation():
    graph, identity = random_graph(), torch.eye(12).double()
    edges, weight = gcn_norm(*to_undirected(torch.stack([graph.source, graph.target]), graph.weight), graph.size)
    propagation = to_dense_adj(edges, edge_attr=weight)[0]
    assert_close(graph.divergence(graph.gradient(identity)), identity - propagation)
    assert_close(SignedGraph(graph, graph.weight).propagate(identity), propagation)


@pytest.mark.parametrize("linked", [False, True])
def test_class_sums_equal_the_dense_block(linked):
    signed, identity = random_signed(random_graph(), cns=4, linked=linked), torch.eye(12).double()
    own, block = dense.own_edges(signed), dense.block_of(signed)
    scale = (own.abs().sum(1) + block.abs().sum(1) + 1).rsqrt().diag()
    assert_close(signed.propagate(identity), scale @ (own + block + identity) @ scale)
    assert_close(signed.collapsing_force(identity), scale @ (block - block.abs().sum(1).diag()) @ scale)


@pytest.mark.parametrize(("potential", "force"), [(double_well, lambda u: u * (1 - u**2)), (harmonic, lambda u: -u)])
def test_a_potential_solves_its_equation(potential, force):
    start = torch.tensor([-3, -0.5, 0, 0.01, 1, 2]).double()
    exact = solve_ivp(lambda _, u: 2.5 * force(u), (0, 0.5), start, rtol=1e-10, atol=1e-12).y[:, -1]
    assert_close(potential(start, 2.5, 0.5), torch.from_numpy(exact))


def test_the_strongest_well_leaves_zero_at_zero():
    assert double_well(torch.tensor([0.0, 0.5, -3]), 100, 100).tolist() == pytest.approx([0, 1, -1])


def test_on_a_ring_a_unit_velocity_moves_a_bump_a_third_of_the_step():
    nodes = torch.arange(200)
    ring = Graph.unweighted(200, torch.stack([nodes, (nodes + 1) % 200]), torch.float64)
    u = torch.exp(-((nodes.double() - 50) ** 2) / 20)[:, None]
    for _ in range(100):
        u = u - 0.9 * ring.divergence(advection_flux(ring, u, torch.ones(200, 1)))
    assert ((nodes * u.T).sum() / u.sum()).item() == pytest.approx(80)
