"""Drop files, check what was understood, and import them."""

from itertools import chain, count
from typing import Any

import streamlit as st

from engine.api.advice import CONTROLS
from engine.api.catalogue import imported_names
from engine.api.data.import_preview import EDGE_FORMATS, FORMATS, LIMITS, Layout, combine_uploads
from engine.api.data.importing import read_upload, store_source
from pages.widgets.common.messages import escape_markdown, showing_errors
from pages.widgets.common.submit import submit
from pages.widgets.data.column_roles import FOUND, RolesForm
from pages.widgets.data.import_report import open_stored

_HEADERS = {True: "A header", False: "Data"}
_FORMS = dict(zip(EDGE_FORMATS, ("A row for each edge", "An adjacency list", "An adjacency matrix"), strict=True))


@showing_errors()
def import_view() -> None:
    files = st.file_uploader(
        "A graph's file or an edge table, and any node tables",
        accept_multiple_files=True,
        max_upload_size=LIMITS["bytes"] // 10**6,
    )
    if not files:
        st.session_state.pop("upload", None)
        st.caption(
            f"{escape_markdown(FORMATS)} An edge table has the columns source and target, and may have weight. A node "
            "table has id, and may have label, split and any features. From Python: `engine.import_graph(graph, name)`."
        )
        return
    upload = "-".join(file.file_id for file in files)
    with st.container():
        if st.session_state.get("upload", [None])[0] != upload:
            with st.spinner("Reading"):
                st.session_state["upload"] = upload, [read_upload(file) for file in files], {}
    _, read, sources = st.session_state["upload"]
    layout = _layout([table.name for content, _ in read if isinstance(content, list) for table in content], upload)
    source = sources.get(layout) or sources.setdefault(layout, combine_uploads(read, layout))
    chosen = RolesForm(source, f"{upload}-{layout}").show()
    with st.container(horizontal=True, vertical_alignment="bottom"):  # so an error appears beside the button
        name = st.text_input("Name", placeholder=(unused := _unused_name()), key="graph-name", width=260).strip()
        graph = submit(
            "Import",
            "import",
            lambda _: store_source(source, name or unused, chosen or {}),
            (upload, layout, name, repr(chosen)),
            icon=":material/upload:",
            disabled=chosen is None,
        )
    if graph:
        open_stored(graph)


def _unused_name() -> str:
    taken = set(imported_names())
    names = chain(["my-graph"], (f"my-graph-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _layout(tables: list[str], upload: str) -> Layout:
    if not tables:
        return Layout()
    titles: dict[str, dict[Any, str]] = {
        "edges": dict(zip(tables, tables, strict=True)),
        "edge_format": _FORMS,
        "edge_header": _HEADERS,
        "node_header": _HEADERS,
    }
    chosen = {
        name: place.selectbox(
            CONTROLS[name], list(options), None, options.__getitem__, key=f"{name}-{upload}", placeholder=FOUND
        )
        for place, (name, options) in zip(st.columns(len(titles)), titles.items(), strict=True)
    }
    return Layout(**chosen)
