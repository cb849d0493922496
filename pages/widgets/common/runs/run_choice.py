"""Choose the one or two runs that a page shows. The URL holds the choice."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.api.catalogue import Run
from engine.api.runs import get_run
from engine.errors import OrreryError
from engine.figures.captions import run_title
from pages.widgets.common.address import read_address, write_address
from pages.widgets.common.messages import showing_errors
from pages.widgets.common.query_params import BESIDE, RUN

LISTED_RUNS = 500


def choose_runs(
    stored: list[Run], first: DeltaGenerator, second: DeltaGenerator, notices: DeltaGenerator, page: str = "depth"
) -> list[Run]:
    fitting = (run for run in stored if page in run.task.pages)
    offered = {run.run_id: run for run in fitting if run.viewable or run.active or not run.task.is_on_graph}
    chosen: dict[str, str] = {}
    for name in (RUN, BESIDE):
        with notices, showing_errors():
            if run_id := read_address().get(name):
                if page not in (run := get_run(run_id)).task.pages:
                    its_page = "depth" if run.task.is_on_graph else run.task.pages[0]
                    raise OrreryError(f"Run {run_id} is shown on the {its_page.title()} page.")
                offered[run_id], chosen[name] = run, run_id
    if not read_address().get(RUN) and offered:  # no other run stands in for one that is gone
        newest = min(offered.values(), key=lambda run: run.config["model"] == "mlp")  # MLPs come last
        last = st.session_state.get("last_run")
        chosen[RUN] = last if last in offered else newest.run_id
        write_address({RUN: chosen[RUN]})
    _select(first, "Run", RUN, chosen.get(RUN), offered)
    _select(second, "Beside it", BESIDE, chosen.get(BESIDE), offered)
    return [offered[run_id] for run_id in dict.fromkeys(chosen[name] for name in (RUN, BESIDE) if name in chosen)]


def _select(place: DeltaGenerator, label: str, name: str, current: str | None, offered: dict[str, Run]) -> None:
    key = f"choice-{name}"
    st.session_state[key] = current
    place.selectbox(
        label,
        list(offered),
        index=None,
        format_func=lambda run_id: run_title(offered[run_id]),
        key=key,
        on_change=lambda: write_address({name: st.session_state[key]}),
        placeholder="Choose a run",
    )
