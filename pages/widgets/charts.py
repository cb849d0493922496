"""Show a Plotly figure."""

import plotly.graph_objects as go
import streamlit as st


def show_chart(figure: go.Figure, key: str, description: str) -> None:
    config = {"displaylogo": False, "showSendToCloud": False, "modeBarButtonsToRemove": ["select2d", "lasso2d"]}
    st.plotly_chart(figure, key=key, alt=description, config=config)
