"""The player. Plotly's frame animation is too slow for thousands of points, so it draws on a canvas."""

from typing import Any

import streamlit as st

from engine.home import app_folder

_SOURCES = app_folder() / "assets" / "player"


def player(panels: list[dict[str, Any]], unit: str = "Layer", start: float = 0, key: str = "player") -> None:
    """Some panels on one slider, which counts in `unit` and begins at the share `start` of its length."""
    mount = st.components.v2.component(
        "orrery_player",
        html=_source("player.html"),
        css=_source("player.css"),
        js=_source("scene.js") + _source("panel.js") + _source("player.js"),
    )
    mount(key=key, data={"panels": panels, "unit": unit, "start": start})


def _source(name: str) -> str:
    return (_SOURCES / name).read_text("utf-8")
