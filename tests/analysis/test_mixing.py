"""The sandbox's mixes, against their parts, the models and a dense transcription."""

import numpy as np
import pytest
import torch

from engine.analysis.sandbox.simulation import simulate
from engine.analysis.sandbox.worlds import WORLDS, barbell, ring
from engine.api.views.sandbox import MIXES, mix_limit, simulate_mix
from engine.figures.sandbox import mix_formula, mix_panels, mix_titles
from tests import dense
from tests.graphs import network_on, prepared, random_data, states_of

PAIRS = pytest.mark.parametrize("pair", MIXES, ids="-".join)


@PAIRS
@pytest.mark.parametrize("field", ["rightward", "downhill"])
def test_a_mix_equals_each_part_at_its_end_and_neither_between(pair, field):
    def gaps(alpha):
        at_zero, mix, at_one = (run.values for run in simulate_mix(barbell(), field, 0.2, 0.3, 30, pair, alpha))
        return abs(mix - at_zero).max(), abs(mix - at_one).max()

    assert gaps(0.0)[0] < 1e-12 and gaps(1.0)[1] < 1e-12 and min(gaps(0.4)) > 1e-3


@PAIRS
def test_a_mix_is_the_weighted_sum_of_its_parts_dense_steps(pair):
    world, h, alpha = barbell(), 0.3, 0.35
    (gradient, average), v = dense.gradient_and_average(world.graph), world.velocity("rightward")

    def step(name, u, before):
        if name in ("diffusion", "wave"):
            return (u if name == "diffusion" else 2 * u - before) - h**2 * gradient.T @ gradient @ u
        carried = u * u.abs() / 2 if name == "burgers" else u
        return u - h * gradient.T @ (v * (average @ carried) + v.abs() * (gradient @ carried) / 2)

    u = before = world.bump(0.2)
    for _ in range(20):
        u, before = alpha * step(pair[0], u, before) + (1 - alpha) * step(pair[1], u, before), u
    assert simulate_mix(world, "rightward", 0.2, h, 20, pair, alpha)[1].values[-1] == pytest.approx(u[:, 0].numpy())


@pytest.mark.parametrize("model", ["mix-ad", "mix-aw", "mix-dw"])
def test_a_mix_takes_the_steps_of_the_model_whose_k_is_one(model):
    network = network_on(random_data(dtype=torch.float64), model=model, hidden=1, alpha=0.35, step=0.3)
    with torch.no_grad():
        for conv in network.convs:
            conv.mixing.zero_()
        network.encoder.abs_()
        network.encoder_bias.fill_(0.1)
        states = states_of(network.eval())
    run = simulate(prepared(network).signed.graph, model, states[0], None, 0.3, 3, 0.35)
    assert states[0].std() > 0 and run.values == pytest.approx(torch.stack(states)[..., 0].numpy())


@PAIRS
@pytest.mark.parametrize("shape", WORLDS)
def test_within_the_limits_of_its_ends_a_mix_conserves_mass_and_does_not_blow_up(pair, shape):
    world = WORLDS[shape]()
    h = 0.9 * min(mix_limit(world, "rotating", pair, end) for end in (0, 1))
    for alpha in (0.1, 0.8):
        run = simulate(world.graph, MIXES[pair], world.bump(0.2), world.velocity("rotating"), h, 200, alpha)
        assert run.mass == pytest.approx([run.mass[0]] * 101) and abs(run.values).max() < 20


def test_half_advection_carries_the_bump_half_as_far():
    runs = simulate_mix(ring(), "rotating", 0.1, 1.0, 90, ("advection", "diffusion"), 0.5)
    centres = [np.average(np.arange(160), weights=run.values[-1]) for run in runs]
    assert centres == pytest.approx([60, 75, 90], abs=0.01)  # a step of 1 covers a third of a node


def test_the_three_panels_share_a_scale_and_the_formula_has_the_values():
    pair = ("advection", "wave")
    runs = dict(zip(mix_titles(pair, 0.25), simulate_mix(ring(), "rotating", 0.2, 0.5, 50, pair, 0.25), strict=True))
    panels = mix_panels(ring(), runs)
    assert [panel["title"] for panel in panels] == ["Wave alone", "Mix(AW), α = 0.25", "Advection alone"]
    assert panels[0]["whole"] == panels[1]["whole"] == panels[2]["whole"]
    assert mix_formula(pair, 0.5, 0.25)[0] == r"u^+ = u + 0.75(u - u^-) - 0.75 \cdot 0.5^2 D - 0.25 \cdot 0.5\, T"
