"""Play the node features of one or two runs, layer by layer."""

import streamlit as st

from engine.api.runs import active_runs, list_runs
from engine.runs.run import Run
from pages.widgets.messages import plain
from pages.widgets.progress import live, run_progress
from pages.widgets.run_choice import choose_runs, offer_pair

LISTED_RUNS = 500

st.title("What happens to the features through depth?", anchor=False)
first, second, pair = st.columns([2, 2, 1.3], vertical_alignment="bottom")
notices = st.container()
with pair:
    offer_pair(notices)
active = active_runs()  # before the runs are read, so that one which ends in between makes the page rerun
chosen = choose_runs(list_runs(limit=LISTED_RUNS), first, second, notices)


def waiting(now: list[Run]) -> None:
    for run in now:
        if any(run.run_id == wanted.run_id for wanted in chosen):
            run_progress(run)


with st.container():
    if any(run.active for run in chosen):
        live(waiting, active)
    for run in chosen:
        if not run.active and not run.best_epoch:
            st.warning(plain(f"Run {run.run_id} has no weights to show. {run.reason}"), icon=":material/warning:")

if ready := [run for run in chosen if run.best_epoch]:
    with st.spinner("Loading"):
        from pages.widgets.trajectories import depth_view  # late, so that the controls need not wait for PyTorch
    depth_view(ready)
elif not chosen:
    st.info(
        "Nothing has been trained yet. Press **Train the deep pair** to watch a deep GCN collapse "
        "beside a deep Mix(AD), or train any model on the Train page.",
        icon=":material/layers:",
    )
