"""Sweep over options and seeds, and compare the results."""

import streamlit as st

from engine.api.catalogue import Sweep
from engine.api.publishing.sharing import Selection
from engine.api.training.sweeps import forget_sweep, list_sweeps, sweep_state
from pages.widgets.common.address import read_address, write_address
from pages.widgets.common.confirmation import confirmation
from pages.widgets.common.query_params import SWEEP
from pages.widgets.common.runs.sharing import share_menus
from pages.widgets.common.runs.sweep_command import sweep_command_box
from pages.widgets.common.runs.sweep_progress import sweep_progress
from pages.widgets.compare.sweep_form import sweep_form
from pages.widgets.compare.sweep_views import sweep_view


def remove_menu(sweep: Sweep) -> None:
    def remove() -> str:
        forget_sweep(sweep.sweep_id)
        return f"Removed sweep {sweep.sweep_id}. Its runs stay."

    confirmation(
        "Remove",
        f"remove-{sweep.sweep_id}",
        f"Remove the sweep “{sweep.title}”? Its runs stay, on the Runs page.",
        "Remove it",
        remove,
        then=lambda: write_address({SWEEP: None}),
        icon=":material/delete:",
        type="tertiary",
    )


st.title("Which setting is really better?", anchor=False)
settings, results = st.columns([1, 2.8], gap="large")
with settings:
    sweep_form()

titles = list_sweeps()
with results:
    if sweep_id := read_address().get(SWEEP) or next(iter(titles), None):
        write_address({SWEEP: sweep_id})
        st.session_state["sweep-choice"] = sweep_id if sweep_id in titles else None
        st.selectbox(
            "Sweep",
            list(titles),
            index=None,
            format_func=lambda key: f"{titles[key]} ({key})",
            key="sweep-choice",
            on_change=lambda: write_address({SWEEP: st.session_state["sweep-choice"]}),
        )
        state = sweep_state(sweep_id)
        with st.container():
            sweep_progress(state)
        with st.container(horizontal=True):
            if not state.running:
                share_menus(Selection([], [state]))
                remove_menu(state.sweep)
        with st.container():
            sweep_view(state.sweep, state.runs)
        sweep_command_box(state.sweep)
    else:
        st.info(
            "One run is an anecdote. Press **Run the sweep** to see the score against depth, with error bars. "
            "The Papers page has results that need no training.",
            icon=":material/west:",
        )
