"""Each fused operator gives the values and the gradients of the plain one."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from engine.backends.numba.backend import FusedBackend
from engine.dynamics.backend import Backend
from engine.dynamics.equations import EQUATIONS
from engine.dynamics.schemes import Upwind
from tests.graphs import random_graph, random_signed
from tests.strategies import graphs

channel_counts = st.sampled_from([1, 7, 16, 33, 64, 80])
cn_counts = st.sampled_from([0, 1, 5])


def values(*shape, strided):
    return torch.randn(*shape[::-1], 2)[..., 0].permute(*range(len(shape))[::-1]) if strided else torch.randn(shape)


def assert_agree(operator, *inputs, tolerance=2e-5):
    """Errors are measured against the largest value of each result, since small ones are differences of large ones."""
    results = []
    for backend in (FusedBackend, Backend):
        leaves = [x.detach().requires_grad_() for x in inputs]
        out = operator(backend(), *leaves)
        torch.manual_seed(0)
        gradients = torch.autograd.grad(out, leaves, values(*out.shape, strided=True), materialize_grads=True)
        results.append([out, *gradients])
    for fused, plain in zip(*results, strict=True):
        largest = plain.abs().max().item() if plain.numel() else 0
        torch.testing.assert_close(fused, plain, rtol=0, atol=tolerance * max(largest, 1))


@given(graphs(), channel_counts, cn_counts, st.booleans(), st.booleans(), st.sampled_from([1.0, 0.3]))
def test_propagation(graph, channels, cns, linked, strided, step):
    signed = random_signed(graph, cns, linked)
    assert_agree(lambda backend, x: backend.propagate(signed, x, step), values(graph.size, channels, strided=strided))


@given(graphs(), channel_counts, cn_counts, st.booleans())
def test_diffusion_by_channel(graph, channels, cns, strided):
    signed, x = random_signed(graph, cns), values(graph.size, channels, strided=strided)
    assert_agree(lambda backend, *inputs: backend.diffuse(signed, *inputs), x, torch.rand(channels))


@given(graphs(), channel_counts, st.sampled_from([0, 1, 200]), st.booleans())
def test_learned_transport(graph, channels, drive, strided):
    u, release, appeal = (values(graph.size, channels, strided=strided) for _ in range(3))
    assert_agree(lambda backend, *inputs: backend.transport(graph, *inputs), u, drive * release, drive * appeal)


@given(st.sampled_from([1, 9, 64, 600]), channel_counts, st.sampled_from([0, 30]), st.booleans())
def test_reaction(nodes, channels, offset, strided):
    torch.manual_seed(nodes)
    z, (gain, bias) = values(nodes, channels, strided=strided) + offset, torch.randn(2, channels)
    assert_agree(lambda backend, *inputs: backend.react(*inputs, 0), z, gain, bias, tolerance=2e-4)


def test_the_reactions_dropout_is_in_its_gradient():
    z, gain, bias = (torch.randn(shape, requires_grad=True) for shape in ((300, 16), (16,), (16,)))
    fused = FusedBackend().react(z, gain, bias, 0.25)
    whole = (torch.nn.functional.batch_norm(z, None, None, gain, bias, training=True)).relu()
    assert (fused > 0).sum() / (whole > 0).sum() == pytest.approx(0.75, abs=0.03)
    results = [[y, *torch.autograd.grad(y.sin().sum(), (z, gain, bias))] for y in (fused, whole * (fused > 0) / 0.75)]
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


@given(st.sampled_from([1, 9, 700]), channel_counts, st.sampled_from([1, 3]), st.booleans())
def test_attentions_scores(nodes, channels, heads, strided):
    h, vectors = values(nodes, heads, channels, strided=strided), values(2, heads, channels, strided=strided)
    assert_agree(lambda backend, *inputs: torch.stack(backend.score(*inputs)), h, *vectors)


@pytest.mark.parametrize("product", [False, True])
@given(graphs(), channel_counts, st.sampled_from([1, 3]), cn_counts, st.booleans(), st.booleans())
def test_attention(product, graph, channels, heads, cns, linked, strided):
    signed = random_signed(graph, cns, linked)
    scores = [2 * values(graph.size, heads, strided=strided) for _ in range(2)]
    x = values(graph.size, heads, channels, strided=strided)
    assert_agree(lambda backend, *inputs: backend.attend(signed, *inputs, product), x, *scores)


@given(graphs(), st.sampled_from([5, 16, 48]), st.sampled_from([1, 3]), cn_counts, st.booleans(), st.booleans())
def test_attention_to_the_scored_states(graph, channels, heads, cns, linked, strided):
    signed = random_signed(graph, cns, linked)
    h, vectors = values(graph.size, heads * channels, strided=strided), torch.randn(2, heads, channels) / channels**0.5
    assert_agree(lambda backend, *inputs: backend.self_attend(signed, *inputs, False), h, *vectors)


def test_attention_is_the_same_wherever_the_threads_cut_the_rows():
    signed = random_signed(random_graph(2003, 0.002, hub=True, dtype=torch.float32), cns=5, linked=True)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2003, 32), (2, 16), (2, 16))]
    weights, before, found = torch.randn(2003, 32), torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            out = FusedBackend().self_attend(signed, *inputs, False)
            found.append([out, *torch.autograd.grad(out, inputs, weights)])
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(*found, rtol=0, atol=0)


@given(graphs(), cn_counts, st.booleans())
def test_attention_with_scores_whose_exponentials_overflow(graph, cns, linked):
    signed = random_signed(graph, cns, linked)
    inputs = torch.randn(graph.size, 1, 4), 300 * torch.randn(graph.size, 1), 300 * torch.randn(graph.size, 1)
    assert_agree(lambda backend, *inputs: backend.attend(signed, *inputs, False), *inputs, tolerance=2e-3)


@pytest.mark.parametrize("equation", EQUATIONS)
@given(graphs(), channel_counts, cn_counts, st.booleans(), st.booleans(), st.booleans())
def test_upwind_step(equation, graph, channels, cns, linked, edge_weights, strided):
    signed = random_signed(graph, cns, linked, signs=False) if cns else None

    def step(backend, u, previous, kernel, alpha, conductance, speed):
        learned = (conductance, speed) if edge_weights else (None, None)
        scheme = Upwind(graph, EQUATIONS[equation].weights(0.7, alpha), equation == "burgers", *learned, signed, 0.4)
        return backend.stepper(scheme)(u, previous, kernel)

    states = [values(graph.size, channels, strided=strided) for _ in range(2)]
    kernel = values(channels, channels, strided=strided) / channels**0.5
    assert_agree(step, *states, kernel, torch.rand(()), *torch.rand(2, len(graph.source)), tolerance=2e-4)


@pytest.mark.parametrize("equation", ["advection", "burgers", "mix-aw", "wave"])
@given(graphs(), channel_counts, st.booleans())
def test_upwind_step_steered_by_the_edges_directions(equation, graph, channels, strided):
    directions = values(len(graph.source), 3, strided=strided)

    def step(backend, u, previous, kernel, steering, alpha, speed):
        weights = EQUATIONS[equation].weights(0.7, alpha)
        scheme = Upwind(graph, weights, equation == "burgers", speed=speed, directions=directions, softness=1.0)
        return backend.stepper(scheme)(u, previous, kernel, steering)

    arrays = [values(rows, channels, strided=strided) for rows in (graph.size, graph.size, channels, 3)]
    assert_agree(step, *arrays, torch.rand(()), torch.rand(len(graph.source)), tolerance=2e-4)


@pytest.mark.parametrize("equation", ["mix-ad", "mix-aw", "burgers", "wave"])
@pytest.mark.parametrize("nodes", [47, 49, 1031])
def test_upwind_step_over_several_tiles_and_parts(equation, nodes):
    graph = random_graph(nodes, 5 / nodes, dtype=torch.float32)
    directions = torch.randn(len(graph.source), 3)

    def step(backend, u, previous, kernel, steering, alpha, *learned):
        weights = EQUATIONS[equation].weights(0.7, alpha)
        scheme = Upwind(graph, weights, equation == "burgers", *learned, directions=directions, softness=1.0)
        return backend.stepper(scheme)(u, previous, kernel / 6, steering)

    arrays = [torch.randn(rows, 40) for rows in (nodes, nodes, 40, 3)]
    assert_agree(step, *arrays, torch.rand(()), *torch.rand(2, len(graph.source)), tolerance=2e-4)


@given(graphs())
def test_on_level_ground_the_gradient_favours_neither_end(graph):
    scheme = Upwind(graph, EQUATIONS["advection"].weights(0.5, 0))
    u, level = torch.rand(graph.size, 5), torch.zeros(5, 5)
    assert_agree(lambda backend, u, kernel: backend.stepper(scheme)(u, u, kernel), u, level)


@given(graphs(), channel_counts, st.sampled_from([0, 0.05, 0.9]), st.booleans())
def test_encoder(graph, channels, density, strided):
    features = values(graph.size, 50, strided=strided) * (torch.rand(graph.size, 50) < density)
    weight = values(50, channels, strided=strided)
    assert_agree(lambda backend, weight: backend.encode(features, weight, 0), weight)


@given(graphs(), channel_counts, st.sampled_from([0.01, 1, 3]), st.booleans())
def test_double_well(graph, channels, strength, strided):
    u = values(graph.size, channels, strided=strided)
    assert_agree(lambda backend, u: backend.potential("double-well", u, strength, 0.5), u)
