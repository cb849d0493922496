"""Keep the camera of a 3D chart in the URL."""

import streamlit as st

from pages.widgets.common.assets import asset_text
from pages.widgets.common.components.component_links import linked_place


@st.fragment
def linked_camera(chart_key: str, name: str = "camera") -> None:
    """All the scenes of the chart with this key get the one camera."""
    link, remember = linked_place(key := f"camera-of-{chart_key}", [name])
    mount = st.components.v2.component("orrery_camera", js=asset_text("app/camera.js"))
    mount(key=key, data=link | {"chart": chart_key, "name": name}, on_place_change=remember)
