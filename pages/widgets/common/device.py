"""Say which device a run would train on."""

import streamlit as st

from engine.api.access import read_only
from engine.api.training.queue import planned_device
from engine.figures.captions import device_caption
from pages.widgets.common.messages import escape_markdown

POLL_SECONDS = 2


def training_note(choice: str) -> None:
    """Under a Train button. A new server's worker takes some seconds to find its device."""
    if read_only():
        st.caption("This Orrery is read-only.")
        return

    @st.fragment(run_every=None if planned_device(choice) else POLL_SECONDS)
    def note() -> None:
        name = planned_device(choice)
        st.caption(escape_markdown(f"Trains on {device_caption(name)}.") if name else "Looking for a GPU…")

    note()
