"""The player, the energy curves and the still trails of runs that have weights."""

import streamlit as st

from engine.analysis.trajectories import Trajectories
from engine.api.depth import trajectories
from engine.figures.captions import model_caption, percent
from engine.figures.depth import TRAILS, energy_figure, trails_figure
from engine.figures.player import player_panel
from engine.runs.run import Run
from pages.widgets.charts import show_chart
from pages.widgets.messages import explaining, plain
from pages.widgets.player import player

_SHARED = "Its layers share one projection and one scale."
_ALIGNED = "Each layer has its own projection, turned to match the layer before. The scale is the same for all."


def depth_view(runs: list[Run]) -> None:
    traced: list[tuple[Run, Trajectories]] = []
    for run in runs:
        with explaining():
            traced.append((run, _trajectories(run.run_id)))
    if not traced:
        return
    player([player_panel(run.run_id, _title(run), paths) for run, paths in traced])
    for column, (_, paths) in zip(st.columns(len(traced)), traced, strict=True):
        column.caption(plain(f"{_SHARED if paths.shared else _ALIGNED} {paths.sample.note}"))
    _energies({f"{model_caption(run.config)} ({run.run_id})": paths for run, paths in traced})
    _trails(traced)


def _title(run: Run) -> str:
    return f"{model_caption(run.config)}: {percent(run.test_accuracy)} on test"


def _energies(named: dict[str, Trajectories]) -> None:
    st.subheader("Dirichlet energy", anchor=False)
    st.caption(
        "How much neighbours differ. The energy on the left also falls when features merely shrink. "
        "On the right, that is divided out. A layer whose energy is exactly zero leaves a gap."
    )
    for column, relative in zip(st.columns(2), (False, True), strict=True):
        with column:
            show_chart(energy_figure(named, relative), f"energy-{relative}", "Dirichlet energy by layer")


@st.fragment
def _trails(traced: list[tuple[Run, Trajectories]]) -> None:
    st.subheader("Trails", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        view = st.segmented_control("View", ("2D", "3D"), default="2D", required=True, label_visibility="collapsed")
        st.caption(f"The paths of up to {TRAILS} nodes, picked at random. Each ends in a dot, or a diamond for a CN.")
    for column, (run, paths) in zip(st.columns(len(traced)), traced, strict=True):
        with column:
            figure = trails_figure(paths, 3 if view == "3D" else 2)
            show_chart(figure, f"trails-{run.run_id}-{view}", f"The trails of {model_caption(run.config)}")


@st.cache_resource(show_spinner="Passing the graph through the layers", max_entries=8)
def _trajectories(run_id: str) -> Trajectories:
    return trajectories(run_id)
