"""The learned transport step, against a dense transcription of its definition."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import batch_norm
from torch.testing import assert_close

from engine.backends.numba.backend import FusedBackend
from engine.dynamics.backend import Backend
from engine.dynamics.signed import SignedGraph
from engine.dynamics.transport import transport, transport_flux
from engine.figures.captions import model_caption
from engine.nn.pde_layer import MIXING_SCALE
from engine.tasks.nodes.config import NodeConfig
from tests import dense
from tests.graphs import network_on, prepared, random_data, random_graph, states_of
from tests.strategies import graphs


def moves(graph, release, appeal):
    """[channels, to, from]: the share of each node's mass that is at each node after the step."""
    adjacency, matrix = dense.own_edges(SignedGraph(graph, graph.weight)), []
    for a, b in zip(release.T, appeal.T, strict=True):
        matrix.append(shares := torch.eye(graph.size, dtype=torch.float64))
        for j in adjacency.any(dim=1).nonzero().flatten():
            wishes = adjacency[j] * torch.exp(3 * torch.tanh(b))
            shares[:, j] = torch.sigmoid(a[j]) * wishes / wishes.sum()
            shares[j, j] = 1 - torch.sigmoid(a[j])
    return torch.stack(matrix)


def transported(graph, u, release, appeal):
    return graph.scale * torch.einsum("cij,jc->ic", moves(graph, release, appeal), u / graph.scale)


def test_it_is_its_dense_transcription():
    graph, (u, release, appeal) = random_graph(hub=True), 2 * torch.randn(3, 12, 4, dtype=torch.float64)
    assert_close(transport(graph, u, release, appeal), transported(graph, u, release, appeal))


def test_the_flux_is_what_crosses_each_edge():
    graph, (u, release, appeal) = random_graph(hub=True), torch.randn(3, 12, 4, dtype=torch.float64)
    sent = moves(graph, release, appeal) * (u / graph.scale).T[:, None, :]
    expected = sent[:, graph.target, graph.source] - sent[:, graph.source, graph.target]
    assert_close(transport_flux(graph, u, release, appeal), expected.T)


@pytest.mark.parametrize("backend", [Backend, FusedBackend])
@given(graphs(), st.sampled_from([1e-3, 1, 1e6]), st.sampled_from([0, 1, 1000]))
def test_at_any_amplitude_it_conserves_mass_and_makes_nothing_negative(backend, graph, amplitude, drive):
    u = first = amplitude * torch.randn(graph.size, 5).relu()
    for _ in range(4):
        u = backend().transport(graph, u, *drive * torch.randn(2, graph.size, 5))
        assert u.min() >= 0
    assert_close((u / graph.scale).sum(dim=0), (first / graph.scale).sum(dim=0), rtol=1e-4, atol=0)


def shaken(**settings):
    """A network with no parameter left at its start, its graph, and its states."""
    network = network_on(random_data(dtype=torch.float64), **settings).eval().requires_grad_(False)
    for parameter in network.parameters():
        parameter += 0.3 * torch.randn_like(parameter)
    return network, prepared(network).signed.graph, states_of(network)


def kernel_of(conv):
    return torch.eye(conv.channels) + MIXING_SCALE * conv.mixing


def reacted(reaction, w, u):
    return batch_norm(
        w @ reaction.maps[0] + u @ reaction.maps[1], None, None, reaction.gain, reaction.bias, True
    ).relu()


@pytest.mark.parametrize("reaction", ["replace", "add"])
def test_mix_adr_diffuses_transports_and_reacts(reaction):
    network, graph, (_, u, after, _) = shaken(model="mix-adr", reaction=reaction, cns_per_class=1)
    signed, step = prepared(network).signed, network.convs[1].adr
    matrix = dense.normalized(dense.own_edges(signed) + dense.block_of(signed))
    w = u + step.diffusivity.sigmoid() * (matrix @ u - u)
    w = transported(graph, w, u @ step.velocity.maps[0] + step.velocity.release, u @ step.velocity.maps[1])
    assert_close(after, reacted(step.reaction, w, u) + (u if reaction == "add" else 0))


def test_the_gcn_has_the_same_reaction():
    network, graph, (_, u, after, _) = shaken(model="gcn-reaction")
    matrix = dense.normalized(dense.own_edges(SignedGraph(graph, graph.weight)))
    assert_close(after, reacted(network.reactions[1], matrix @ u, u))


def test_another_pde_takes_the_learned_velocity_and_the_reaction():
    network, graph, (_, u, after, _) = shaken(model="mix-ad", velocity="learned", reaction="add", alpha=0.3, step=0.5)
    gradient, kernel = dense.gradient_and_average(graph)[0], kernel_of(network.convs[1])
    velocity = network.convs[1].velocity
    leaving = u - transported(graph, u, u @ velocity.maps[0] + velocity.release, u @ velocity.maps[1])
    w = u - 0.7 * 0.25 * gradient.T @ gradient @ u @ kernel @ kernel.T - 0.3 * 0.5 * leaving
    assert_close(after, u + reacted(network.reactions[1], w, u))


@pytest.mark.parametrize("velocity", ["learned", "uniform", "downhill"])
@pytest.mark.parametrize("model", ["advection", "burgers", "mix-adr"])
def test_a_networks_flux_accounts_for_all_that_its_transport_changes(model, velocity):
    network, graph, (_, u, after, _) = shaken(model=model, velocity=velocity, reaction="none")
    flux, w = network.convs[1].flux(prepared(network), u), u
    if model == "mix-adr":
        w = u.lerp(SignedGraph(graph, graph.weight).propagate(u), network.convs[1].adr.diffusivity.sigmoid())
    assert flux.any()
    assert_close((after - w) / graph.scale, graph.collect(flux, graph.target) - graph.collect(flux, graph.source))


@pytest.mark.parametrize(
    ("settings", "activate"),
    [
        ({"activation": "tanh"}, torch.tanh),
        ({"activation": "relu", "orientation": "index"}, torch.relu),
        ({"activation": "relu", "orientation": "both"}, lambda x: x.relu() - (-x).relu()),
    ],
)
def test_the_activation_stands_inside_the_wave_term(settings, activate):
    network, graph, (before, u, after, _) = shaken(model="wave", step=0.5, **settings)
    gradient, kernel = dense.gradient_and_average(graph)[0], kernel_of(network.convs[1])
    assert_close(after, 2 * u - before - 0.25 * gradient.T @ activate(gradient @ u @ kernel) @ kernel.T)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "mix-adr"}, []),
        ({"model": "mix-ad"}, []),
        ({"model": "mix-adr", "dataset": "cora"}, ["no reaction"]),
        ({"model": "gcn-reaction", "reaction": "none"}, ["no reaction"]),
        ({"model": "mix-ad", "velocity": "none", "reaction": "add"}, ["no transport", "with a reaction"]),
        ({"model": "advection", "velocity": "learned", "consistency": 2}, ["learned velocity", "consistency 2"]),
    ],
)
def test_a_caption_says_where_a_model_departs_from_its_name(settings, words):
    assert model_caption(NodeConfig.resolve({"layers": 2} | settings)).split(", ")[2:] == words
