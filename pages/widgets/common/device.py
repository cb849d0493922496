"""Say which device a run would train on."""

import streamlit as st

from engine.api.access import read_only
from engine.api.training.queue import planned_device
from engine.figures.captions import device_caption
from pages.widgets.common.messages import escape_markdown


def training_note(choice: str) -> None:
    """Under a Train button. A new server's worker takes some seconds to find its device.

    This does not poll for it: a rerun that comes between typing and a press can lose what was typed.
    """
    if read_only():
        st.caption("This Orrery is read-only.")
    elif name := planned_device(choice):
        st.caption(escape_markdown(f"Trains on {device_caption(name)}."))
    else:
        st.caption("Trains on a GPU if one works, and else on the CPU.")
