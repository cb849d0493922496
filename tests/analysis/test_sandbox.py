"""The untrained equations, against their exact solutions."""

import numpy as np
import pytest
import torch

from engine import load_dataset
from engine.analysis.flocking import flock, flock_curves
from engine.analysis.sandbox import SHOWN, simulate, step_limit
from engine.analysis.worlds import FIELDS, WORLDS, ring


def ring_error(equation, size, start, exact, time):
    """The mean error on a ring of length 1. A unit velocity covers h/3 nodes a step, and Burgers' flux is u²/2."""
    world, x = ring(size), np.arange(size) / size
    run = simulate(
        world.graph,
        equation,
        torch.from_numpy(start(x))[:, None],
        world.velocity("rotating"),
        time * 3 * size / 1000,
        1000,
    )
    return abs(run.values[-1] - exact(x, time)).mean()


def test_advection_converges_to_a_shift_at_first_order():
    def bump(x):
        return np.exp(np.cos(2 * np.pi * x))

    coarse, fine = (ring_error("advection", size, bump, lambda x, t: bump(x - t), 0.25) for size in (100, 200))
    assert fine < 0.025 and coarse / fine == pytest.approx(2, abs=0.3)


def test_burgers_converges_to_a_fan_and_a_shock_at_half_the_speed():
    def box(x):
        return ((x >= 0.1) & (x < 0.5)).astype(float)

    def exact(x, t):
        return np.where(x < 0.5 + t / 2, ((x - 0.1) / t).clip(0, 1), 0)

    coarse, fine = (ring_error("burgers", size, box, exact, 0.4) for size in (200, 800))
    assert fine < 0.005 and coarse > 2.5 * fine


def test_a_mode_decays_under_diffusion_and_rings_under_the_wave():
    world, frequency = ring(40), (2 - 2 * np.cos(2 * np.pi * 3 / 40)) / 3
    mode = torch.cos(2 * torch.pi * 3 * torch.arange(40.0).double() / 40)[:, None]
    diffused, rung = (simulate(world.graph, name, mode, None, 0.5, 50).values[:, 0] for name in ("diffusion", "wave"))
    angle, steps = np.arccos(1 - 0.25 * frequency / 2), np.arange(51)
    assert diffused == pytest.approx((1 - 0.5 * frequency) ** steps)
    assert rung == pytest.approx(np.cos(angle * (steps + 0.5)) / np.cos(angle / 2), abs=1e-9)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("shape", WORLDS)
def test_within_its_limit_each_equation_conserves_mass_and_stays_bounded(shape, field):
    world = WORLDS[shape]()
    for equation in SHOWN:
        h = min(0.2 * step_limit(world.graph, equation, world.velocity(field), 1), 1)
        run = simulate(world.graph, equation, world.bump(0.2), world.velocity(field), h, 30)
        assert run.mass == pytest.approx([run.mass[0]] * 31)
        assert equation == "wave" or run.values.min() >= -1e-12


@pytest.mark.parametrize("equation", ["diffusion", "wave", "advection"])
def test_the_limit_is_where_it_blows_up(equation):
    world, start = ring(), torch.rand(160, 1).double()
    limit = step_limit(world.graph, equation, velocity := world.velocity("rotating"), 1)
    below, above = (simulate(world.graph, equation, start, velocity, share * limit, 600) for share in (0.97, 1.03))
    assert abs(below.values).max() < 10 and len(below.values) == 101 > len(above.values)


def flock_on_csbm(delta, signed=True, constant=False, steps=200):
    return flock(load_dataset("csbm"), 2, delta, 0.5, steps, signed, constant)


def test_cns_make_classes_flock_and_the_well_bounds_them():
    curves = flock_curves({"free": flock_on_csbm(0), "well": flock_on_csbm(0.05)})
    (norms, _), (separations, _) = curves["Norm"], curves["Class separation"]
    assert norms["free"][-1] > 1000 * norms["well"][-1] > 1000
    assert separations["well"][0] < 0.1 and separations["well"][-1] > 0.4


def test_the_claims_that_hold_only_in_part():
    def norms(**settings):
        return flock_curves({"": flock_on_csbm(0, constant=True, **settings)})["Norm"][0][""]

    stationary, vanishing = norms(steps=20), norms(signed=False)
    assert stationary == pytest.approx([1] * 21) and vanishing[-1] < 0.01
    signed, printed = flock_curves({"": flock_on_csbm(0.05)})["The two sides of Section 4.1's E⁻"][0].values()
    assert signed[-1] < 0 < printed[-1]
