"""Meshes side by side, at a size that leaves none of them cut off. Importing this loads no numerical library."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets.common.address import write_address
from pages.widgets.common.assets import asset_text
from pages.widgets.common.charts import chart_options
from pages.widgets.common.links import read_link
from pages.widgets.common.query_params import VIEW


def in_plotly(staged: Mapping[str, Any], titles: Sequence[str]) -> None:
    """`staged` is from `engine.figures.meshes.staging`, and `titles` from `heading`."""
    with st.container(gap="xsmall"):
        with stage(staged["aspect"], titles):
            st.plotly_chart(staged["figure"], key="meshes", height="stretch", **chart_options("The meshes"))
        _controls(staged["script"] | {"chart": "meshes"})


def stage(aspect: float, titles: Sequence[str]) -> DeltaGenerator:
    cells = "".join(f"<div>{title}</div>" for title in titles)
    style = f"{asset_text('picker/page.css')} :root {{ --mesh-aspect: {aspect:.3f} }}"
    st.html(f'<div class="mesh-titles">{cells}</div><style>{style}</style>')
    return st.container(key="mesh-room").container(key="mesh-stage", height=500, border=False)


def heading(title: str, detail: str = "", key: str = "") -> str:
    """As HTML, which `key` already is."""
    return f"<b>{escape(title)}</b><small>{escape(detail)}{key}</small>"


def colour_bar(stops: Mapping[float, str], every_stop: bool = False) -> str:
    numbers = list(stops) if every_stop else [min(stops), max(stops)]
    labels = "".join(f"<span>{number:.2g}</span>".replace("-", "−") for number in numbers)
    gradient = f"linear-gradient(to right, {', '.join(stops.values())})"
    return f'<span class="colour-bar" style="border-image-source: {gradient}">{labels}</span>'


@st.fragment
def _controls(data: dict[str, Any]) -> None:
    """The script that links the cameras, picks vertices and plays the slider. The address follows all three."""
    links = {"camera": "camera", "vertex": "vertex", "position": data.get("slider", {}).get("link")}

    def remember() -> None:
        place = st.session_state["mesh-controls"].place
        write_address({VIEW + link: place.get(part) for part, link in links.items() if link})

    html, css, js = (asset_text(f"picker/picker.{kind}") for kind in ("html", "css", "js"))
    mount = st.components.v2.component("orrery_picker", html=html, css=css, js=asset_text("picker/picks.js") + js)
    place = {part: link and read_link(link) for part, link in links.items()}
    mount(key="mesh-controls", data=data | {"place": place}, on_place_change=remember)
