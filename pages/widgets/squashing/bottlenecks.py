"""The worst edges, as a list and on the graph, with and without CNs."""

import streamlit as st

from engine.api.catalogue import NodeConfig, Progress
from engine.api.data.graph_facts import graph_key
from engine.api.views.squashing import EdgeScores, edge_close_up, edge_ids, edge_sample, edge_scores
from engine.figures.graphs import bottlenecks as figures
from engine.figures.graphs.bottlenecks import EDGE_MEASURES
from pages.widgets.common.caching import cached
from pages.widgets.common.charts import show_chart
from pages.widgets.common.drawing import drawing
from pages.widgets.common.links import linked_tabs, read_link, write_link
from pages.widgets.common.messages import escape_markdown

WITHOUT, WITH, _CHANGE = "Without CNs", "With CNs", "Change"
_LISTED = 50


def bottleneck_view(config: NodeConfig, per_class: int) -> None:
    edges, note = cached(("scored edges", graph_key(config)), lambda _: edge_sample(config))
    if not len(edges):
        st.info("This graph has no edges, so it has no curvature.")
        return

    def scored(count: int) -> EdgeScores:
        def compute(progress: Progress) -> EdgeScores:
            progress(f"Scoring the edges {'with' if count else 'without'} CNs", 0.5 if count else 0)
            return edge_scores(config, edges, count)

        return cached(("edge scores", graph_key(config), count), compute)

    found = {WITHOUT: scored(0), WITH: scored(per_class)}
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        measure = linked_tabs("measure", list(EDGE_MEASURES), lambda name: EDGE_MEASURES[name].title)
        view = linked_tabs("curvature", (WITHOUT, WITH, _CHANGE)) if per_class else WITHOUT
    shown, change = found.get(view, found[WITHOUT]), found[WITH].values[measure] - found[WITHOUT].values[measure]
    estimate = found[WITHOUT].note or found[WITH].note  # CNs may join small components into a large one
    notes = f"{note} {estimate if view == _CHANGE else shown.note}"
    st.caption(escape_markdown(f"{EDGE_MEASURES[measure].meaning} {notes}"))

    listing, picture = st.columns([2, 3])
    with listing:
        lit = _worst_edge(config, shown, measure, view)
    with picture:
        sample, positions = drawing(config)
        if view == _CHANGE:
            values, bands = change, figures.change_bands(change, measure)
        else:
            values, bands = shown.values[measure], figures.worst_bands(shown, found[WITHOUT], measure)
        show_chart(figures.banded_edges(sample, positions, edges, values, bands, lit), "curved", "Bottlenecks")
        limits = "The colours' limits are those without CNs." if per_class else ""
        outside = "" if figures.is_drawn(sample, edges[lit]) else "The chosen edge is only in the close-up."
        st.caption(escape_markdown(f"{limits} {sample.note} {outside}"))

    near, histogram = st.columns(2)
    with near:
        i, j = edges[lit].tolist()
        close_up = cached(("close-up", graph_key(config), i, j), lambda _: edge_close_up(config, i, j))
        show_chart(figures.close_up_figure(close_up), "close-up", "The chosen edge, close up")
        st.caption("The chosen edge close up, with the nearest nodes on each side of it.")
    with histogram:
        figure = figures.edge_histogram(found if per_class else {WITHOUT: shown}, measure)
        show_chart(figure, "curvatures", f"Edges by {EDGE_MEASURES[measure].title}")
        if not per_class:
            return
        raised, lowered = (change > 1e-6).sum(), (change < -1e-6).sum()
        counts = f"CNs raise it on **{raised:,}** of {len(edges):,} edges, and lower it on **{lowered:,}**."
        st.caption(counts if not estimate or measure in ("balanced", "forman") else f"{counts} These are estimates.")


def _worst_edge(config: NodeConfig, scores: EdgeScores, measure: str, view: str) -> int:
    """Show the list, and give the position in `scores.edges` of the chosen row. The URL holds its rank."""
    worst = scores.worst(measure, _LISTED)
    columns = [measure, *(name for name in ("balanced", "resistance", "load") if name != measure)][:3]
    table = {"Edge": [" – ".join(ends) for ends in edge_ids(config, scores.edges[worst])]}
    table |= {EDGE_MEASURES[name].short: scores.values[name][worst].round(3).tolist() for name in columns}
    row = {str(rank + 1): rank for rank in range(len(worst))}.get(read_link("edge") or "", 0)
    key = f"worst-edges-{graph_key(config).checksum}-{measure}-{view}"

    def choose() -> None:
        if (rows := st.session_state[key]["selection"]["rows"]) != [row]:  # the browser echoes the tick set below
            write_link("edge", rows[0] + 1 if rows else None)

    st.session_state[key] = {"selection": {"rows": [row]}}  # so that the tick follows Back
    st.dataframe(
        table,
        height=figures.HEIGHT if len(worst) > 13 else "auto",
        hide_index=True,
        key=key,
        on_select=choose,
        selection_mode="single-row-required",
    )
    st.caption("The worst edges first, and among equals those with most load. Choose a row to light its edge.")
    return int(worst[row])
