"""Sensitivity by distance, with and without CNs."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from engine.analysis.squashing import Sensitivity
from engine.figures.style import RUN_COLOURS, blank_figure, log_axis


def sensitivity_figure(runs: Mapping[str, Sensitivity]) -> go.Figure:
    """The mean over the nodes at each distance. A mean of zero is not drawn."""
    figure = blank_figure(430, xaxis_title="Hops away, without CNs", yaxis_title="Mean sensitivity", showlegend=True)
    for (name, run), colour in zip(runs.items(), RUN_COLOURS, strict=False):
        distances = np.unique(run.hops)
        labels = [f"{hops:g}" if np.isfinite(hops) else "no path" for hops in distances]
        for title, values, dash in ((name, run.norms, "solid"), (f"{name}: bound", run.bounds, "dot")):
            means = [float(values[run.hops == hops].mean()) or None for hops in distances]
            figure.add_scatter(
                x=labels, y=means, name=title, mode="lines+markers", line={"color": colour, "dash": dash}
            )
    figure.update_layout(hovermode="x unified", xaxis_type="category")
    return log_axis(figure, exponentformat="power", hoverformat=".3g")
