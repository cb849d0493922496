"""A bump under four equations, and features that flock about their CNs."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.analysis.flocking import flock, flock_curves
from engine.analysis.layout import MAX_NODES
from engine.analysis.sandbox import SHOWN, simulate
from engine.analysis.trajectories import trace
from engine.analysis.worlds import FIELDS, WORLDS, placed
from engine.api.datasets import open_dataset
from engine.data.sampling import sample_graph, subgraph
from engine.figures.lines import line_figure
from engine.figures.player import trajectory_panel
from engine.figures.sandbox import bump_panel
from engine.training.config import RunConfig
from pages.widgets.charts import show_chart
from pages.widgets.drawing import drawing
from pages.widgets.messages import plain
from pages.widgets.player import player

_FIELD_HELP = "'downhill' is the trained models' own velocity while K is the identity. It spreads a bump in place."
_DEEDS = {"diffusion": "flattens", "wave": "rings", "advection": "carries", "burgers": "steepens"}


def bump_view(shape: str, config: RunConfig, side: DeltaGenerator) -> None:
    if shape in WORLDS:
        world, note = WORLDS[shape](), ""
    else:
        sample, positions = drawing(open_dataset(config))
        world, note = placed(positions, sample.edges), sample.note
    with side:
        field = st.selectbox("Velocity", FIELDS, index=int(shape == "barbell"), help=_FIELD_HELP)
        width = st.slider("Width of the bump", 0.05, 0.6, 0.2, 0.05)
        h, steps = st.slider("Step h", 0.05, 4.0, 1.0, 0.05), st.slider("Steps", 10, 600, 200, 10)
    graph, start, velocity = world.graph, world.bump(width), world.velocity(field)
    runs = {name: simulate(graph, name, start, velocity, h, steps) for name in SHOWN}
    _warn({name: run.step_limit for name, run in runs.items()}, h, side)

    panels = [bump_panel(f"{name.title()} {_DEEDS[name]} it", world, run) for name, run in runs.items()]
    player(panels, "Step", start=0.3, key="bump-player")
    stride = runs["wave"].stride
    mass, energy = st.columns(2)
    with mass:
        figure = line_figure({name.title(): run.mass for name, run in runs.items()}, "Step", "Mass", stride=stride)
        show_chart(figure, "mass", "Mass by step")
    with energy:
        energies = {name.title(): run.energy for name, run in runs.items()}
        show_chart(line_figure(energies, "Step", "Dirichlet energy", True, stride), "energy", "Energy by step")
    st.caption(plain(f"All four conserve mass, so those lines coincide. A run ends early if it blows up. {note}"))


def flock_view(config: RunConfig, side: DeltaGenerator) -> None:
    whole = open_dataset(config)
    data = subgraph(whole, sample := sample_graph(whole, MAX_NODES, hubs=True))
    with side:
        per_class, delta = st.slider("CNs per class", 0, 10, 2), st.slider("Well strength δ", 0.05, 2.5, 0.05, 0.05)
        h, steps = st.slider("Step h", 0.05, 3.0, 0.5, 0.05), st.slider("Steps", 10, 400, 100, 10)
        signed = st.selectbox("Laplacian", ("signed", "absolute"), help="Eq. 9 has signed degrees.") == "signed"
        constant = st.toggle("Start from a constant", help="Proposition 1 says that no constant is a limit.")
    strengths = {"No potential": 0.0, "Double well": delta}
    runs = {name: flock(data, per_class, strength, h, steps, signed, constant) for name, strength in strengths.items()}
    _warn({"this flow": runs["Double well"].step_limit}, h, side)

    panels = [trajectory_panel(name, trace(run.subject), stride=run.stride) for name, run in runs.items()]
    player(panels, "Step", start=1, key="flock-player")
    st.caption(
        "With signed degrees, repulsion makes the features grow without end unless the well holds them, and a constant "
        "stays constant. With absolute degrees a constant does move, as Proposition 1 proves, but its limit can be "
        f"zero. {plain(sample.note)}"
    )
    for place, (title, (series, logarithmic)) in enumerate(flock_curves(runs).items()):
        if place % 2 == 0:
            row = st.columns(2)
        with row[place % 2]:
            figure = line_figure(series, "Step", title, logarithmic, runs["Double well"].stride)
            show_chart(figure, f"flock-{place}", f"{title} by step")


def _warn(limits: dict[str, float], h: float, side: DeltaGenerator) -> None:
    if passed := [f"{name} ({limit:.2g})" for name, limit in limits.items() if h > limit]:
        side.warning(plain(f"The step is past the stability limit of {', '.join(passed)}."), icon=":material/warning:")
