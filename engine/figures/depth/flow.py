"""One layer's transport, as arrows on the graph."""

from html import escape

import numpy as np
import plotly.graph_objects as go

from engine.analysis.flow import Flow
from engine.analysis.grouping import Grouping
from engine.figures.style import FAINT, NEUTRAL, RUN_COLOURS, blank_figure, broken_lines

LEAST_SHARE = 0.05  # of the layer's strongest flux, below which an edge has no arrow
WIDTHS = 5
_TAIL, _HEAD = 0.18, 0.8  # how far along its edge an arrow starts and ends
_SHADES = ("#d5d8df", "#f2c14e", "#d03a1f")


def flow_figure(flow: Flow, layer: int) -> go.Figure:
    """`layer` counts from 1. An arrow's width is its share of the layer's strongest flux."""
    sample, positions, flux = flow.region.sample, flow.region.positions, flow.flux[layer - 1]
    figure = blank_figure(480, xaxis_visible=False, yaxis={"visible": False, "scaleanchor": "x"}, dragmode="pan")
    x, y = broken_lines(positions[sample.edges])
    figure.add_scatter(x=x, y=y, mode="lines", line={"color": FAINT, "width": 0.7}, hoverinfo="skip")
    ends, shares = np.where(flux[:, None] > 0, sample.edges, sample.edges[:, ::-1]), _shares(flux)
    for width in range(1, WIDTHS + 1):
        if (chosen := (np.ceil(shares * WIDTHS) == width) & (shares >= LEAST_SHARE)).any():
            _add_arrows(figure, flow, ends[chosen], np.abs(flux[chosen]), width)
    is_centre = np.arange(len(positions)) == flow.region.centre
    targets = Grouping.of(sample.labels, sample.class_names).texts(sample.labels)
    figure.add_scatter(
        x=positions[:, 0],
        y=positions[:, 1],
        name="Nodes",
        mode="markers",
        marker={
            "color": flow.values[layer - 1],
            "colorscale": _SHADES,
            "size": np.where(is_centre, 18, 10),
            "opacity": 1,
            "line": {"color": NEUTRAL, "width": np.where(is_centre, 3, 0.5)},
            "colorbar": {"title": f"Channel {flow.channel}", "thickness": 10, "len": 0.6},
        },
        text=[escape(f"{name}, {label}") for name, label in zip(sample.names, targets, strict=True)],
        hovertemplate="%{text}: %{marker.color:.3g}<extra></extra>",
    )
    return figure.update_layout(showlegend=False, margin_t=0)


def flow_note(flow: Flow, layer: int) -> str:
    sample, flux = flow.region.sample, flow.flux[layer - 1]
    place = f"{sample.names[flow.region.centre]} is circled. {sample.note}".strip()
    if not flux.any():
        return f"{place} Layer {layer} moves none of channel {flow.channel} here."
    return f"{place} In layer {layer}, the widest arrow carries {np.abs(flux).max():.2g} of channel {flow.channel}."


def _shares(flux: np.ndarray) -> np.ndarray:
    return np.abs(flux) / (np.abs(flux).max(initial=0) or 1)


def _add_arrows(figure: go.Figure, flow: Flow, ends: np.ndarray, masses: np.ndarray, width: int) -> None:
    start, end = flow.region.positions[ends].transpose(1, 0, 2)
    x, y = broken_lines(np.stack([start + _TAIL * (end - start), start + _HEAD * (end - start)], axis=1))
    names = flow.region.sample.names
    figure.add_scatter(
        x=x,
        y=y,
        name="Arrows",
        mode="lines+markers",
        line={"color": RUN_COLOURS[2], "width": 0.8 * width},
        marker={
            "symbol": "arrow",
            "angleref": "previous",
            "size": np.tile([0, 5 + 2 * width, 0], len(ends)),
            "opacity": 1,
            "line_width": 0,
        },
        opacity=0.45 + 0.55 * width / WIDTHS,
        text=np.repeat([escape(f"{names[i]} to {names[j]}") for i, j in ends], 3),
        customdata=masses.repeat(3),
        hovertemplate="%{text}: %{customdata:.3g}<extra></extra>",
    )
