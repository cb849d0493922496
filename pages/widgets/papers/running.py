"""Train a study's quick or full form, or one of its cells, and follow that sweep."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.api.catalogue import Progress, RunConfig, SweepState
from engine.api.experiments.papers import Study, has_two_sizes, is_of_study, study, study_sweep, trainable
from engine.api.training.estimates import core_seconds
from engine.api.training.sweeps import start_sweep, sweep_state
from engine.figures.captions import counted, duration
from engine.figures.sweeps.papers import cell_name
from pages.widgets.common.address import page_link, read_address, write_address
from pages.widgets.common.links import linked_choice, write_link
from pages.widgets.common.query_params import SWEEP
from pages.widgets.common.runs.sweep_progress import sweep_progress
from pages.widgets.common.submit import submit

SHIPPED_TAB, OWN_TAB = "Our results", "Run on this machine"


def run_buttons(found: Study) -> None:
    row, notices = st.container(horizontal=True, vertical_alignment="center"), st.container()
    with row:
        for form in ("quick", "full"):
            sized = study(found.name, form == "full")
            _button(f"Run the {form} form", sized, sized.configs(form == "full"), notices, form=form)
        if cells := {cell_name(found, cell): cell for cell in found.cells if cell.configs}:
            with st.container(horizontal=True, vertical_alignment="center", width="content"):
                name = linked_choice("Cell", "cell", list(cells), label_visibility="collapsed", width=280)
                _button("Run this cell", found, cells[name].configs, notices, part=name)


def linked_sweep(found: Study) -> SweepState | None:
    """The address keeps its sweep while another study is on show."""
    if sweep_id := read_address().get(SWEEP):
        state = sweep_state(sweep_id)
        return state if is_of_study(state.sweep, found) else None
    return None


def follow(state: SweepState) -> None:
    sweep_progress(state)
    label = f"This machine's {counted(len(state.sweep.configs), 'run')} of sweep {state.sweep.sweep_id}, on Compare"
    page_link("compare", label, {SWEEP: state.sweep.sweep_id}, icon=":material/compare_arrows:")


def _button(
    label: str,
    found: Study,
    wanted: Sequence[RunConfig],
    notices: DeltaGenerator,
    form: str | None = None,
    part: str | None = None,
) -> None:
    configs = trainable(wanted)

    def start(progress: Progress) -> str:
        start_sweep(sweep_id := study_sweep(found, configs, progress, part))
        return sweep_id

    size = f"{counted(len(configs), 'run')}, {duration(core_seconds(configs))}" if configs else "its data is not here"
    if sweep_id := submit(
        f"{label}: {size}",
        f"{found.name}-{form or 'cell'}",
        start,
        part,
        notices,
        type="secondary",
        icon=":material/play_arrow:",
        help="The time is an estimate for one core.",
        disabled=not configs,
    ):
        write_address({SWEEP: sweep_id})
        write_link("results", OWN_TAB)
        if form and has_two_sizes(found.name):
            write_link("form", form)
        st.rerun()
