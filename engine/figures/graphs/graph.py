"""A dataset: its graph, coloured by its target, and the sizes of its classes or other groups."""

from html import escape

import numpy as np
import plotly.graph_objects as go

from engine.analysis.grouping import Grouping
from engine.analysis.statistics import GraphStatistics
from engine.data.sampling import ROLES, Sample
from engine.figures.style import FAINT, blank_figure, broken_lines, by_group, group_colours


def edges_figure(segments: np.ndarray, height: int) -> go.Figure:
    """Faint lines, [edges, 2 ends, 2 axes], for nodes to be drawn on."""
    figure = blank_figure(height, xaxis_visible=False, yaxis={"visible": False, "scaleanchor": "x"}, dragmode="pan")
    x, y = broken_lines(segments)
    figure.add_scattergl(x=x, y=y, mode="lines", line={"color": FAINT, "width": 1}, hoverinfo="skip", showlegend=False)
    return figure


def dot_size(nodes: int) -> float:
    return float(np.clip(220 / np.sqrt(nodes), 5, 16))


def graph_figure(sample: Sample, positions: np.ndarray, grouping: Grouping | None = None) -> go.Figure:
    """`grouping` is the whole graph's, or else the sample is grouped by itself."""
    grouping = grouping or Grouping.of(sample.labels, sample.class_names)
    figure, size = edges_figure(positions[sample.edges], 600), dot_size(len(positions))
    for name, colour, members in by_group(grouping.groups(sample.labels), grouping.names, group_colours(grouping)):
        figure.add_scattergl(
            x=positions[members, 0],
            y=positions[members, 1],
            name=escape(name),
            mode="markers",
            marker={"color": colour, "size": size},
            text=[f"{escape(sample.names[member])}, {ROLES[sample.roles[member]]}" for member in members],
            hoverinfo="text+name",
        )
    return figure


def balance_figure(statistics: GraphStatistics) -> go.Figure:
    """A bar for each group, divided by the split."""
    names = [escape(name) for name in statistics.class_names]
    figure = blank_figure(130 + 26 * len(names), barmode="stack", xaxis_title="Nodes", legend_traceorder="normal")
    colours = group_colours(statistics.grouping)
    for role, counts, opacity in zip(ROLES, statistics.class_counts, (1, 0.65, 0.4, 0.15), strict=True):
        if counts.any():
            figure.add_bar(
                x=counts, y=names, name=role.capitalize(), orientation="h", marker_color=colours, opacity=opacity
            )
    return figure.update_yaxes(autorange="reversed", type="category")
