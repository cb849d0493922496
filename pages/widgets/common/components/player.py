"""The player. Plotly's frame animation is too slow for thousands of points, so it draws on a canvas."""

from typing import Any

import streamlit as st

from engine.figures.depth.player_source import player_source
from pages.widgets.common.components.component_links import linked_place


@st.fragment
def player(
    panels: list[dict[str, Any]],
    unit: str = "Layer",
    start: float = 0,
    key: str = "player",
    looping: bool = False,
    compact: bool = False,
) -> None:
    """Some panels on one slider, which counts in `unit` and begins at the share `start` of its length.

    Unless it is `looping`, the URL follows its frame, its followed node and its boxes. A `compact` one leaves room for
    more above it.
    """
    link, remember = linked_place(key, () if looping else ("frame", "point", "zoom", "edges"))
    data = {"panels": panels, "unit": unit, "start": start, "looping": looping, "compact": compact}
    mount = st.components.v2.component("orrery_player", **player_source()._asdict())
    mount(key=key, data=data | link, on_place_change=remember)
