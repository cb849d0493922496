"""Bottlenecks and sensitivity, each with and without CNs."""

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.api.catalogue import NodeConfig, Progress
from engine.api.data.graph_facts import find_node, graph_key, node_id
from engine.api.views.squashing import Sensitivity, node_sensitivity
from engine.figures.graphs.painting import mark_node, painted_nodes
from engine.figures.graphs.squashing import sensitivity_figure
from pages.widgets.common.caching import cached
from pages.widgets.common.charts import show_chart
from pages.widgets.common.drawing import drawing
from pages.widgets.common.links import linked_number, linked_tabs, linked_text
from pages.widgets.common.messages import escape_markdown, showing_errors
from pages.widgets.squashing.bottlenecks import WITH, WITHOUT, bottleneck_view


def squashing_view(config: NodeConfig, per_class: int, side: DeltaGenerator) -> None:
    first_id, counts = node_id(config, 0), {WITHOUT: 0} | ({WITH: per_class} if per_class else {})
    with side:
        name = linked_text("Node", "node", first_id, help="The id of the node whose sensitivity is measured.").strip()
        node = 0
        with st.container(), showing_errors():
            node = find_node(config, name)
        layers = linked_number("Layers", "hops", 1, 12, 6, help="How deep the untrained network is.")
    st.subheader("The worst edges", anchor=False)
    bottleneck_view(config, per_class)

    def compute(progress: Progress) -> dict[str, Sensitivity]:
        found: dict[str, Sensitivity] = {}
        for name, count in counts.items():
            progress(name, len(found) / len(counts))
            found[name] = node_sensitivity(config, node, layers, count)
        return found

    st.subheader(escape_markdown(f"How much node {node_id(config, node)} hears from the others"), anchor=False)
    _sensitivity(config, node, cached(("sensitivity", graph_key(config), node, layers, per_class), compute))


def _sensitivity(config: NodeConfig, node: int, found: dict[str, Sensitivity]) -> None:
    heard = {name: int((run.norms > 0).sum()) for name, run in found.items()}
    with_cns = f" without CNs, and on **{heard[WITH]:,}** with them" if WITH in heard else ""
    st.markdown(f"It depends on **{heard[WITHOUT]:,}** nodes{with_cns}.")
    curves, picture = st.columns(2)
    with curves:
        show_chart(sensitivity_figure(found), "sensitivity", "Sensitivity by distance")
        st.caption(
            "The norm of the Jacobian, through untrained layers ReLU(ÂHW) that have the same orthogonal weights each "
            "time. The bound is Proposition 3's."
        )
    with picture:
        sample, positions = drawing(config)
        place, view = st.container(), linked_tabs("sensitivity", list(found)) if WITH in found else WITHOUT
        powers = {name: np.log10(np.where(run.norms > 0, run.norms, np.nan)) for name, run in found.items()}
        every = np.concatenate([each[sample.nodes] for each in powers.values()])
        limits = (np.nanmin(every), np.nanmax(every)) if np.isfinite(every).any() else (-1, 0)
        with place:
            figure = painted_nodes(sample, positions, powers[view], "log₁₀ sensitivity", limits)
            show_chart(mark_node(figure, sample, positions, node), "heard", "Sensitivity on the graph")
        outside = "" if node in sample.nodes else "The chosen node is not among them."
        st.caption(escape_markdown("Both views share one scale. " * (WITH in found) + f"{sample.note} {outside}"))
