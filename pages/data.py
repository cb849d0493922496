"""Look at a dataset before training on it."""

import streamlit as st

from engine.api.access import read_only
from engine.api.datasets import download_size, fetch
from engine.data.catalogue import DATASETS
from pages.widgets.address import page_file, read_config
from pages.widgets.controls import control
from pages.widgets.messages import plain, progress_bar

st.title("What does this graph look like?", anchor=False)
with st.container():
    config = read_config()
spec = DATASETS[config["dataset"]]
settings, picture = st.columns([1, 2.6], gap="large")

with settings:
    for name in ("dataset", *(option.name for option in spec.options)):
        control(config, name)
    for column, name in zip(st.columns(2), ("split", "seed"), strict=True):
        with column:
            control(config, name)
    st.markdown(plain(spec.summary))
    st.caption(plain(f"Credit: {spec.credit}"))
    st.page_link(page_file("train"), label="Train on it", icon=":material/model_training:")

with picture:
    if size := download_size(config):
        st.info(plain(f"{spec.title} is not on this machine yet."), icon=":material/cloud_download:")
        if st.button(f"Download {size / 1e6:.2g} MB", type="primary", disabled=read_only()):
            with progress_bar() as progress:
                fetch(config, progress)
            st.rerun()
    else:
        with st.spinner("Loading"):
            from pages.widgets.dataset import dataset_view  # late, so that the controls need not wait for PyTorch
        dataset_view(config, settings)
