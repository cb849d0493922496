"""One step of each PDE, against a dense transcription of its equation and against what it must conserve."""

import pytest
import torch
from hypothesis import given
from torch.testing import assert_close

from engine.backends.numba.backend import FusedBackend
from engine.dynamics.backend import Backend
from engine.dynamics.equations import EQUATIONS
from engine.dynamics.schemes import Printed, Upwind
from tests import dense
from tests.graphs import random_graph
from tests.strategies import graphs

H, ALPHA = 0.3, 0.35


@pytest.fixture
def graph():
    return random_graph()


@pytest.fixture
def state():
    """u, the previous u, and K."""
    return torch.randn(12, 4).double(), torch.randn(12, 4).double(), torch.randn(4, 4).double()


def scheme(kind, graph, equation, *edge_weights):
    return kind(graph, EQUATIONS[equation].weights(H, ALPHA), equation == "burgers", *edge_weights)


def transcribed(equation, u, previous, diffusion, transport):
    mixed = -(1 - ALPHA) * H**2 * diffusion - ALPHA * H * transport
    return {
        "advection": u - H * transport,
        "burgers": u - H * transport,
        "diffusion": u - H * diffusion,
        "wave": 2 * u - previous - H**2 * diffusion,
        "mix-ad": u + mixed,
        "mix-aw": u + (1 - ALPHA) * (u - previous) + mixed,
        "mix-dw": u + (1 - ALPHA) * (u - previous) - H**2 * diffusion,
    }[equation]


@pytest.mark.parametrize("equation", EQUATIONS)
def test_upwind_step(equation, graph, state):
    (u, previous, k), (g, a) = state, dense.gradient_and_average(graph)
    d_d, d_w = torch.rand(2, len(g)).double()
    v = d_w.diag() @ (g @ u @ k / ((g @ u @ k).abs() + 0.1))
    carried = u * u.abs() / 2 if equation == "burgers" else u
    transport = g.T @ (v * (a @ carried) + v.abs() * (g @ carried) / 2)
    expected = transcribed(equation, u, previous, g.T @ d_d.diag() @ g @ u @ k @ k.T, transport)
    assert_close(scheme(Upwind, graph, equation, d_d, d_w).step(*state), expected)


@pytest.mark.parametrize("equation", EQUATIONS)
def test_printed_step(equation, graph, state):
    (u, previous, k), (g, a) = state, dense.gradient_and_average(graph)
    d_d, d_w = torch.rand(2, len(g)).double()
    transport = {
        "advection": (g.T @ d_w.diag() @ a @ u @ k).relu(),
        "burgers": g.T @ d_w.diag() @ a @ (u @ k) ** 2 / 2,
    }.get(equation, g.T @ (d_w.diag() @ a @ u @ k).relu())
    expected = transcribed(equation, u, previous, g.T @ (d_d.diag() @ g @ u @ k).relu() @ k.T, transport)
    assert_close(scheme(Printed, graph, equation, d_d, d_w).step(*state), expected)


@pytest.mark.parametrize("equation", ["advection", "burgers"])
def test_the_printed_transport_cancels_when_both_directions_are_stored(equation, graph, state):
    assert_close(scheme(Printed, graph.doubled(), equation).step(*state), state[0])
    assert not torch.allclose(scheme(Printed, graph, equation).step(*state), state[0])


def test_with_both_directions_the_printed_diffusion_is_the_linear_one(graph, state):
    printed = scheme(Printed, graph.doubled(), "diffusion").step(*state)
    assert_close(printed, scheme(Upwind, graph, "diffusion").step(*state))


@pytest.mark.parametrize("backend", [Backend, FusedBackend])
@pytest.mark.parametrize("equation", EQUATIONS)
@given(graphs())
def test_mass_is_conserved(equation, backend, graph):
    step = backend().stepper(scheme(Upwind, graph, equation, *torch.rand(2, len(graph.source))))
    u = previous = start = torch.rand(graph.size, 3)
    for _ in range(4):
        u, previous = step(u, previous, torch.randn(3, 3)), u
    assert_close((u / graph.scale).sum(dim=0), (start / graph.scale).sum(dim=0), rtol=1e-4, atol=1e-4)


@given(graphs())
def test_advection_keeps_values_non_negative_up_to_a_step_of_one(graph):
    u = torch.randn(graph.size, 3).relu()
    assert Upwind(graph, EQUATIONS["advection"].weights(1.0, 0)).step(u, u, 10 * torch.randn(3, 3)).min() >= -1e-6
