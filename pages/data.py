"""Look at a dataset before training on it, or bring your own."""

import streamlit as st

from engine.api.access import read_only
from engine.api.catalogue import about, dataset_spec, imported_names
from pages.widgets.common.address import page_link
from pages.widgets.common.dataset_choice import dataset_controls, dataset_is_ready
from pages.widgets.common.links import linked_tabs
from pages.widgets.common.loading import await_engine
from pages.widgets.common.messages import escape_markdown
from pages.widgets.common.query_params import read_config
from pages.widgets.data.graph_list import graph_list
from pages.widgets.data.import_report import import_report

st.title("What does this graph look like?", anchor=False)
with st.container():
    config = read_config()
is_imported = config["dataset"] in imported_names()
writing_tabs = ("Its columns", "Import your own") if is_imported else ("Import your own",)
titles = {"Look": "Overview", "Its columns": "Column roles"}  # by their names in links
tab = linked_tabs(
    "tab", ("Look", *(() if read_only() else writing_tabs), "Your graphs"), lambda name: titles.get(name, name)
)

if tab == "Your graphs":
    graph_list()
elif tab == "Import your own":
    await_engine()
    from pages.widgets.data.graph_import import import_view  # late, so that the controls need not wait for PyTorch

    import_view()
elif tab == "Its columns":
    await_engine()
    from pages.widgets.data.graph_columns import columns_view

    columns_view(config["dataset"])
else:
    spec = dataset_spec(config["dataset"])
    with st.container():
        if spec.imported:
            import_report(about(spec.name))
    settings, picture = st.columns([1, 2.6], gap="large")
    with settings:
        dataset_controls(config)
        st.markdown(escape_markdown(spec.summary))
        if spec.credit:
            st.caption(escape_markdown(f"Credit: {spec.credit}"))
        page_link("train", "Train on it", config.query_params(), icon=":material/model_training:")

    with picture:
        if dataset_is_ready(config):
            from pages.widgets.data.dataset import dataset_view

            dataset_view(config, settings)
