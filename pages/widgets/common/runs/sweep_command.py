"""The command that repeats a stored sweep."""

import streamlit as st

from engine.api.catalogue import Sweep
from engine.api.experiments.grids import sweep_command
from pages.widgets.common.caching import cached
from pages.widgets.common.terminal import command_box


def sweep_command_box(sweep: Sweep) -> None:
    if command := cached(("sweep command", sweep.title, hash(tuple(sweep.configs))), lambda _: sweep_command(sweep)):
        command_box(f"Sweep {sweep.sweep_id}, from a terminal", command)
    else:
        st.caption("No one command repeats this sweep here. Its report has the command of each run.")
