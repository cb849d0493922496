"""The trajectory player. Plotly's frame animation is too slow for thousands of points, so it draws on a canvas."""

from pathlib import Path
from typing import Any

import streamlit as st

_SOURCES = Path(__file__).parents[2] / "assets" / "player"


def player(panels: list[dict[str, Any]]) -> None:
    """One or two runs on one layer slider."""
    mount = st.components.v2.component(
        "orrery_player",
        html=_source("player.html"),
        css=_source("player.css"),
        js=_source("panel.js") + _source("player.js"),
    )
    mount(key="player", data={"panels": panels})


def _source(name: str) -> str:
    return (_SOURCES / name).read_text("utf-8")
