"""The spectrum of a graph with CNs, and how a trained model filters the graph's frequencies."""

import streamlit as st

from engine.api.catalogue import OPTIONS
from engine.api.runs import list_runs
from pages.widgets.common.dataset_choice import dataset_controls, dataset_is_ready, takes_cns
from pages.widgets.common.links import linked_number, linked_tabs, linked_toggle
from pages.widgets.common.loading import await_engine
from pages.widgets.common.query_params import read_config
from pages.widgets.common.runs.run_choice import LISTED_RUNS, choose_runs

st.title("Which frequencies pass, and which grow?", anchor=False)
titles = {"graph": "The graph's eigenvalues", "run": "A run's frequencies"}

if linked_tabs("tab", list(titles), titles.__getitem__) == "graph":
    with st.container():
        config = read_config()
    settings, picture = st.columns([1, 3.6], gap="large")
    with settings:
        dataset_controls(config)
        per_class, linked, link = 0, False, OPTIONS["link_cns"]
        if takes_cns(config):
            about = "Every training node is joined to each CN."
            per_class = linked_number("CNs per class", "cns", 0, 10, 1, help=about)
            linked = linked_toggle(link.label, "linked", help=link.help, disabled=not per_class)
    with picture:
        if dataset_is_ready(config):
            from pages.widgets.spectra.views import (
                eigenvalue_view,  # late, so that the controls need not wait for PyTorch
            )

            eigenvalue_view(config, per_class, linked)
else:
    first, second = st.columns(2)
    if runs := choose_runs(list_runs(limit=LISTED_RUNS), first, second, st.container()):
        await_engine()
        from pages.widgets.spectra.views import frequency_view

        frequency_view(runs)
    else:
        st.info("Train a model on the Train page, and see here what it does to each frequency.")
