"""The equations, with no training."""

import streamlit as st

from pages.widgets.address import read_config
from pages.widgets.dataset_choice import dataset_controls, dataset_is_ready
from pages.widgets.loading import await_engine

st.title("What do the equations do, untrained?", anchor=False)
with st.container():
    config = read_config()
bump, flock = st.tabs(["A bump under four equations", "Flocking with CNs"], key="sandbox-view", on_change="rerun")
with bump if bump.open else flock:
    settings, picture = st.columns([1, 3.6], gap="large")

with settings:
    shape = st.selectbox("Graph", ("ring", "grid", "barbell", "a dataset")) if bump.open else "a dataset"
    if shape == "a dataset":
        dataset_controls(config)

with picture:
    if shape != "a dataset" or dataset_is_ready(config):
        await_engine()
        from pages.widgets.sandbox import bump_view, flock_view  # late, so that the controls need not wait for PyTorch

        if bump.open:
            bump_view(shape, config, settings)
        else:
            flock_view(config, settings)
