"""What an import merged, dropped or filled in."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from engine.api.advice import as_controls
from engine.api.catalogue import ImportedGraph, NodeConfig
from engine.figures.captions import graph_caption
from pages.widgets.common.links import write_link
from pages.widgets.common.messages import escape_markdown
from pages.widgets.common.query_params import write_config

_JUST_STORED, _IS_UNSEEN = "just-stored", "report-is-unseen"
_TO_THE_TOP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"


def open_stored(graph: ImportedGraph) -> NoReturn:
    """Look at the graph, under its open report."""
    write_config(NodeConfig.resolve({"dataset": graph.name}))
    write_link("tab", None)
    st.session_state.update({_JUST_STORED: graph.name, _IS_UNSEEN: True})
    st.rerun()


def import_report(graph: ImportedGraph) -> None:
    is_new = st.session_state.get(_JUST_STORED) == graph.name
    title = escape_markdown(f"Imported {graph.name}: {graph_caption(graph)}")
    with st.expander(title, is_new, icon=":material/warning:" if graph.warnings else ":material/check:"):
        show_warnings(graph.warnings)
        show_notes(graph.notes)
        if is_new and st.session_state.pop(_IS_UNSEEN, False):  # the button that stored it was far down the page
            st.html(_TO_THE_TOP, unsafe_allow_javascript=True)


def show_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        st.warning(escape_markdown(as_controls(warning)), icon=":material/warning:")


def show_notes(notes: Sequence[str]) -> None:
    listed = "\n".join(f"- {escape_markdown(as_controls(note))}" for note in notes)
    st.markdown(listed or "Nothing was merged, dropped or filled in.")
