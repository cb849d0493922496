"""Look at a dataset before training on it."""

import streamlit as st

from engine.data.catalogue import DATASETS
from pages.widgets.address import page_file, read_config
from pages.widgets.dataset_choice import dataset_controls, dataset_is_ready
from pages.widgets.messages import plain

st.title("What does this graph look like?", anchor=False)
with st.container():
    config = read_config()
spec = DATASETS[config["dataset"]]
settings, picture = st.columns([1, 2.6], gap="large")

with settings:
    dataset_controls(config)
    st.markdown(plain(spec.summary))
    st.caption(plain(f"Credit: {spec.credit}"))
    st.page_link(page_file("train"), label="Train on it", icon=":material/model_training:")

with picture:
    if dataset_is_ready(config):
        from pages.widgets.dataset import dataset_view  # late, so that the controls need not wait for PyTorch

        dataset_view(config, settings)
