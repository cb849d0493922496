"""Curves over layers or steps, one for each run."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle

import plotly.graph_objects as go

from engine.figures.depth.by_layer import LayerChart
from engine.figures.style import RUN_COLOURS, blank_figure, counting_ticks, log_axis


def line_figure(
    series: Mapping[str, Sequence[float | None]], x_title: str, y_title: str, logarithmic: bool = False, stride: int = 1
) -> go.Figure:
    figure = blank_figure(280, xaxis_title=x_title, yaxis_title=y_title, hovermode="x unified", showlegend=True)
    for (name, values), colour in zip(series.items(), cycle(RUN_COLOURS)):
        figure.add_scatter(
            x=[stride * place for place in range(len(values))],
            y=[value or None for value in values] if logarithmic else values,  # a log axis has no place for zero
            name=escape(name),
            mode="lines+markers" if len(values) < 20 else "lines",
            line_color=colour,
            showlegend=any(value is not None for value in values),
        )
    figure.update_xaxes(counting_ticks(stride * (max(map(len, series.values()), default=1) - 1)))
    figure.update_yaxes(exponentformat="power", hoverformat=".3g")
    return log_axis(figure) if logarithmic else figure.update_yaxes(rangemode="tozero")


def layer_figure(chart: LayerChart) -> go.Figure:
    figure = line_figure(chart.series, "Layer", escape(chart.title), chart.logarithmic)
    return figure.update_yaxes(range=[0, 1.02], tickformat=".0%", hoverformat=".1%") if chart.is_fraction else figure
