"""Download what a run says of each node."""

import streamlit as st

from engine.api.catalogue import Progress, Run
from engine.api.views.export_kinds import export_kinds
from pages.widgets.common.downloads import download_on_request
from pages.widgets.common.loading import await_engine
from pages.widgets.common.messages import escape_markdown


def export_menu(run: Run) -> None:
    with st.popover("Export", icon=":material/download:", type="tertiary"):
        _export(run)


@st.fragment
def _export(run: Run) -> None:
    layers = {"The predictions": None} | {f"The features of layer {n}": n for n in range(run.depth + 1)}
    layer = layers[st.selectbox("What", list(layers), key=f"export-{run.run_id}")]
    kinds = export_kinds(run)
    kind = st.radio("Format", list(kinds), format_func=lambda suffix: kinds[suffix].title, key="export-format")
    st.caption(escape_markdown(kinds[kind].note), width=300)

    def make(_: Progress) -> bytes:
        await_engine()
        from engine.api.views.exports import export_nodes

        return export_nodes(run.run_id, kind, layer)

    download_on_request("file", f"{run.run_id}-{'predictions' if layer is None else f'layer-{layer}'}.{kind}", make)
