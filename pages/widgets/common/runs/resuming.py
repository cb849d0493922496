"""Let a run go on, as a new run that the page then shows."""

import streamlit as st

from engine.api.access import read_only
from engine.api.catalogue import Run
from engine.api.training.resuming import MORE, can_resume, submit_resumed
from pages.widgets.common.address import write_address
from pages.widgets.common.query_params import RUN
from pages.widgets.common.submit import single_click


def resume_controls(run: Run) -> None:
    if read_only() or not can_resume(run):
        return
    key = f"more-{run.run_id}"

    def start(more: int | None) -> None:
        write_address({RUN: submit_resumed(run.run_id, more)})

    if run.status != "finished":
        about = "Train it to the end that it would have had, as a new run."
        on_click = single_click("queue", lambda: start(None))
        st.button("Resume", f"resume-{run.run_id}", about, on_click, icon=":material/resume:", type="tertiary")
        return
    with st.popover("More epochs", icon=":material/more_time:", type="tertiary"):
        st.number_input(MORE.label, min_value=1, value=int(MORE.default), key=key)
        st.caption("Training resumes as a new run, with no early stop. This one stays.")
        on_click = single_click("queue", lambda: start(st.session_state[key]))
        st.button("Train further", f"further-{run.run_id}", on_click=on_click, type="primary")
