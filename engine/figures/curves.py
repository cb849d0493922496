"""Loss and score by epoch. The test score is never drawn, so that it cannot guide a choice of epoch."""

import math
from collections.abc import Sequence
from html import escape

import plotly.graph_objects as go

from engine.figures.captions import curve_title
from engine.figures.style import CURVES, NEUTRAL, Curve, blank_figure
from engine.training.metrics import metric_named
from engine.training.records import Epoch


def curve_figure(history: Sequence[Epoch], curve: Curve, metric: str, best: int | None = None) -> go.Figure:
    figure = blank_figure(
        280, xaxis_title="Epoch", yaxis_title=escape(curve_title(curve, metric)), hovermode="x unified"
    )
    for prefix, name, colour in CURVES:
        if history and math.isnan(getattr(history[0], f"{prefix}_{curve}")):  # a watched loop need not give it
            continue
        figure.add_scatter(
            x=[epoch.epoch for epoch in history],
            y=[getattr(epoch, f"{prefix}_{curve}") for epoch in history],
            name=name,
            mode="lines" if len(history) > 1 else "markers",
            line={"color": colour, "width": 2},
        )
    if best is not None:
        figure.add_vline(best, line={"color": NEUTRAL, "width": 1, "dash": "dot"})
    if curve == "score" and metric_named(metric).is_fraction:
        return figure.update_yaxes(range=[0, 1.02], tickformat=".0%", hoverformat=".1%")
    return figure.update_yaxes(rangemode="tozero", hoverformat=".4g")
