"""A dataset's sizes, drawing and class balance."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.api.catalogue import NodeConfig
from engine.api.data.graph_facts import graph_key, graph_statistics, graph_warnings
from engine.figures.captions import counted, percent
from engine.figures.graphs.graph import balance_figure, graph_figure
from pages.widgets.common.caching import cached
from pages.widgets.common.charts import show_chart
from pages.widgets.common.drawing import drawing
from pages.widgets.common.messages import escape_markdown, show_warning

_OUTPUTS = {"classes": "Classes", "multilabel": "Labels", "regression": "Targets"}
_GROUPS = {"classes": "classes", "multilabel": "sets of labels", "regression": "target ranges"}
_HOMOPHILY_HELP = (
    "The share of edges that join two nodes of one class. "
    "The adjusted figure is 0 when edges ignore the classes, and negative when they avoid their own class."
)


def dataset_view(config: NodeConfig, side: DeltaGenerator) -> None:
    graph = graph_key(config)
    facts = cached(("statistics", graph), lambda _: graph_statistics(config))
    sizes = {"Nodes": facts.nodes, "Edges": facts.edges, "Features": facts.features}
    sizes[_OUTPUTS[facts.target]] = facts.outputs
    groups = _GROUPS[facts.target]
    *columns, last = st.columns(len(sizes) + 1)
    for column, (name, size) in zip(columns, sizes.items(), strict=True):
        column.metric(name, f"{size:,}")
    adjusted = None if facts.adjusted_homophily is None else f"{facts.adjusted_homophily:.2f} adjusted"
    last.metric("Homophily", percent(facts.homophily), adjusted, "off", help=_HOMOPHILY_HELP, delta_arrow="off")

    with side:
        st.subheader(f"{groups.capitalize()} and split", anchor=False)
        training, validation, test, _ = facts.class_counts.sum(axis=1)
        unlabelled = f" {facts.unlabelled:,} have no label." if facts.unlabelled else ""
        st.caption(f"{training:,} nodes for training, {validation:,} for validation and {test:,} for test.{unlabelled}")
        show_chart(balance_figure(facts), "balance", f"The sizes of the {groups}, divided by the split")
        for warning in graph_warnings(config):
            show_warning(warning)

    sample, positions = drawing(config)
    show_chart(
        graph_figure(sample, positions, facts.grouping),
        f"graph-{graph.checksum}",
        f"The graph, coloured by its {groups}",
    )
    parts = f"{counted(facts.components, 'component')} and {counted(facts.isolated, 'isolated node')}."
    origin = "come from the edges alone" if sample.places is None else "are the superpixels' centres"
    st.caption(escape_markdown(f"{parts} The positions {origin}. {sample.note}"))
