"""Over-squashing, with and without CNs."""

import streamlit as st

from pages.widgets.common.dataset_choice import dataset_controls, dataset_is_ready, takes_cns
from pages.widgets.common.links import linked_number
from pages.widgets.common.query_params import read_config

_CNS_HELP = "Collapsing nodes are added nodes, and every training node is joined to each."

st.title("Where are the bottlenecks?", anchor=False)
with st.container():
    config = read_config()
settings, picture = st.columns([1, 3.6], gap="large")

with settings:
    dataset_controls(config)
    per_class = linked_number("CNs per class", "cns", 1, 10, 1, help=_CNS_HELP) if takes_cns(config) else 0

with picture:
    if dataset_is_ready(config):
        from pages.widgets.squashing.views import squashing_view  # late, so that the controls need not wait for PyTorch

        squashing_view(config, per_class, settings)
