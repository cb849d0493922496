"""The sandbox's panels for the player, a ring's whole history in one picture, and a mix's equation."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from engine.analysis.sandbox.flocking import NUDGE
from engine.analysis.sandbox.mixing import MIXES
from engine.analysis.sandbox.simulation import Simulation
from engine.analysis.sandbox.worlds import World
from engine.figures.depth.player import Panel, by_value, panel
from engine.figures.style import DIVERGING, blank_figure

BUMP = {"width": 0.2, "step": 1.0, "steps": 200}  # what the sandbox opens with
OPENING_ALPHA = {"diffusion": 0.5, "wave": 0.02}  # by the equation at α = 0. Past 0.1, little of a wave is left to see
_VERBS = {"diffusion": "flattens", "wave": "rings", "advection": "carries", "burgers": "steepens"}
CEILING = 1.5  # a bump starts at height 1, and values that blow up leave the picture here
WIDE, NARROW = 3.0, 1.2  # the length of a ring that is cut open, in heights of the bump
FOOT = 0.08  # of a panel's height, left free for the player's line of text
_FADING = (DIVERGING[0], "rgba(37, 99, 201, 0.6)", "rgba(180, 184, 194, 0.12)", "rgba(232, 120, 70, 0.7)", DIVERGING[4])


def bump_panel(equation: str, world: World, run: Simulation) -> Panel:
    return _panel(f"{equation.title()} {_VERBS[equation]} it", world, run, WIDE)


def mix_titles(pair: tuple[str, str], alpha: float) -> tuple[str, str, str]:
    """In the order of `simulate_mix`."""
    return f"{pair[1].title()} alone", f"{MIXES[pair].title}, α = {alpha:g}", f"{pair[0].title()} alone"


def mix_panels(world: World, runs: Mapping[str, Simulation]) -> list[Panel]:
    return on_one_scale([_panel(title, world, run, NARROW) for title, run in runs.items()])


def on_one_scale(panels: Sequence[Panel]) -> list[Panel]:
    """Each is drawn in the box that holds every frame of them all."""
    centres, halves = np.hsplit(np.concatenate([each["boxes"] for each in panels]), 2)
    low, high = (centres - halves).min(axis=0), (centres + halves).max(axis=0)
    low[1] -= FOOT * (high[1] - low[1])
    return [each | {"whole": np.r_[(low + high) / 2, (high - low) / 2].tolist()} for each in panels]


def history_figure(title: str, run: Simulation, steps: int) -> go.Figure:
    """A ring's values at every node and frame, in the panels' colours. A slanted streak is a bump that travels."""
    figure = blank_figure(300, xaxis_title="Node", yaxis_title="Step", yaxis_range=(0, steps), yaxis_showgrid=False)
    figure.update_layout(title={"text": title, "font_size": 13})  # on a narrow screen it is far from its panel
    return figure.add_heatmap(
        x=np.arange(run.values.shape[1]),
        y=run.stride * np.arange(len(run.values)),
        z=(values := run.values.astype(np.float32)),
        customdata=values,
        zmin=-1,
        zmax=1,
        zsmooth="best",
        name=title,
        colorscale=_FADING,
        showscale=False,
        hovertemplate="Node %{x}, step %{y}: %{z:.2f}<extra></extra>",
    )


def mix_formula(pair: tuple[str, str], h: float, alpha: float) -> list[str]:
    """The model's own step in LaTeX, with these values in it, and then its terms."""
    mix = MIXES[pair]
    change = mix.latex.replace("@h", f"{h:g}").replace("@a", f"{alpha:g}").replace("@b", f"{1 - alpha:g}")
    carried = r"\tfrac{u|u|}{2}" if mix.burgers else "u"
    transport = rf"T = G^\top (v \odot A {carried} + \tfrac12 |v| \odot G {carried})"
    return [f"u^+ = u {change}", r"D = G^\top G u", *([transport] if mix.transports else [])]


def mix_caption(pair: tuple[str, str], with_history: bool) -> str:
    parts = [MIXES[pair].summary, "At α = 0 the middle equals the left, and at α = 1 the right."]
    if "wave" in pair:
        parts.append(
            "α also damps the wave, whose fronts last about 1/α steps. After that the bump spreads, "
            "which it can do faster than under either part."
        )
    if "diffusion" in pair:
        parts.append("A mix weighs diffusion by h², so diffusion alone takes that step here.")
    if with_history:
        parts.append("In the lower row time runs upward: a streak that slants travels, and one that widens spreads.")
    return " ".join(parts)


def flocking_caption(per_class: int, signed: bool, constant: bool, nudge_growth: float | None) -> str:
    """What the flows on show do. `nudge_growth` is that of a start beside a stationary one."""
    if nudge_growth is not None:
        fate = "But it is unstable: a nudge" if nudge_growth > 1 else "Here it is stable too: a nudge"
        change = (
            f"grows about {_rounded(nudge_growth)} times"
            if nudge_growth > 1
            else f"shrinks to {nudge_growth:.0%} of it"
        )
        return (
            "With signed degrees a constant is stationary, so the first panel stays one dot. "
            f"{fate} of {_rounded(NUDGE)} {change}. The well moves all nodes together, to 1."
        )
    if constant:
        return "With absolute degrees a constant does move, as Proposition 1 proves, but its limit can be zero."
    if not per_class:
        return "Without CNs nothing repels, so the flow only smooths the features."
    if signed:
        return (
            "With signed degrees, the CNs' repulsion makes the features grow without end, unless the well holds them."
        )
    return "With absolute degrees nothing grows at a stable step, and without the well the features can die away."


def _rounded(number: float) -> str:
    if 0.01 < number < 1000:
        return f"{number:.3g}"
    return "10" + str(round(math.log10(number))).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _panel(title: str, world: World, run: Simulation, length: float) -> Panel:
    """A ring is cut open and drawn as a curve. Other graphs stand still, and change colour."""
    positions, edges = world.positions[None], world.edges
    if world.is_ring:
        along = np.broadcast_to(np.linspace(0, length, len(world.positions)), run.values.shape)
        positions, edges = np.stack([along, run.values.clip(-CEILING, CEILING)], axis=2), edges[:-1]
    return panel(title, positions, edges, len(run.values), run.stride) | by_value(run.values, "u", top=1.0)
