"""Diagnose one or two runs, and play their node features layer by layer."""

import streamlit as st

from engine.api.catalogue import Run
from engine.api.runs import active_runs, list_runs
from pages.widgets.common.address import read_address
from pages.widgets.common.loading import await_engine
from pages.widgets.common.messages import show_warning
from pages.widgets.common.query_params import RUN
from pages.widgets.common.runs.progress import poll_runs, run_progress
from pages.widgets.common.runs.run_choice import LISTED_RUNS, choose_runs
from pages.widgets.depth.deep_pair import deep_pair_button
from pages.widgets.depth.remedies import remedy_results

st.title("What happens to the features through depth?", anchor=False)
first, second, dataset, pair = st.columns([2, 2, 1.2, 1.8], vertical_alignment="bottom")
notices = st.container()
deep_pair_button(dataset, pair, notices)
active = active_runs()  # before the runs are read, so that one which ends in between makes the page rerun
stored = list_runs(limit=LISTED_RUNS)
chosen = choose_runs(stored, first, second, notices)
chosen_ids = {run.run_id for run in chosen}


def waiting(now: list[Run]) -> None:
    for run in now:
        if run.run_id in chosen_ids:
            run_progress(run)


with st.container():
    if any(run.active for run in chosen):
        poll_runs(waiting, active, lambda run: run.shown_epoch if run.run_id in chosen_ids else None)
    for run in chosen:
        if run.status in ("failed", "diverged") or not (run.active or run.viewable):
            show_warning(f"Run {run.run_id} {run.status}. {run.reason}")

if ready := [run for run in chosen if run.viewable]:
    await_engine()
    from pages.widgets.depth.views import depth_view  # late, so that the controls need not wait for PyTorch

    with st.container(gap="xsmall"):  # so that the verdicts and the whole player fit a laptop's screen
        depth_view(ready, stored)
    remedy_results(ready)
elif not chosen and RUN not in read_address():
    st.info(
        "Nothing has been trained yet. Press **Train a 64-layer GCN and Mix(AD)** to watch the first collapse "
        "beside the second, or train any model on the Train page.",
        icon=":material/layers:",
    )
