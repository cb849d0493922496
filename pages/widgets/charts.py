"""Show a Plotly figure, with its downloads: an image from its toolbar, and its numbers from a button."""

import re
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from engine.figures.tables import figure_csv


def show_chart(figure: go.Figure, key: str, description: str, **selecting: Any) -> None:
    file_name = re.sub(r"\W+", "-", description.lower())[:60]
    config = {
        "displaylogo": False,
        "showSendToCloud": False,
        "modeBarButtonsToRemove": ["select2d", "lasso2d"],
        "toImageButtonOptions": {"filename": file_name, "scale": 2},
    }
    with st.container(gap=None, horizontal_alignment="right"):
        st.plotly_chart(figure, key=key, alt=description, config=config, **selecting)
        st.download_button(
            ":small[:gray[CSV]]",
            partial(figure_csv, figure),
            f"{file_name}.csv",
            "text/csv",
            key=f"csv-{key}",
            help="This figure's numbers. For an image, press the camera above it.",
            on_click="ignore",
            type="tertiary",
        )
