"""Meshes as Plotly figures."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.data.meshes.mesh import Mesh
from engine.figures.meshes.scene import Body, Scene
from engine.figures.style import NEUTRAL, RIGHT, RUN_COLOURS, WRONG, blank_figure, broken_lines

HEIGHT = 560
MARGIN = 0.05  # room for the picker's marks, which Plotly would clip
TRUE_MATCH = "#111318"
_LIGHTING = {"ambient": 0.6, "diffuse": 0.6, "specular": 0.05, "vertexnormalsepsilon": 0, "facenormalsepsilon": 0}


def scene_figure(scene: Scene) -> go.Figure:
    """Its traces are the bodies, then the marks that the picker moves on each body, then the lines."""
    points = np.concatenate([body.vertices for body in scene.bodies])
    figure = _views([body.title for body in scene.left_to_right], points, 1 if scene.joined else len(scene.bodies))
    views = [_view_name(0 if scene.joined else place) for place in range(len(scene.bodies))]
    for body, view in zip(scene.bodies, views, strict=True):
        colours = [f"#{colour.tobytes().hex()}" for colour in body.colours]
        figure.add_mesh3d(**_surface(body), vertexcolor=colours, scene=view, hoverinfo="none")
    for place, view in enumerate(views):
        colour = RUN_COLOURS[place - 1] if place else [TRUE_MATCH, *RUN_COLOURS[: len(views) - 1]]
        marker = {"color": colour, "size": [16] if place else [12, *[22] * (len(views) - 1)], "opacity": 1}
        figure.add_scatter3d(x=[None], y=[None], z=[None], mode="markers", marker=marker, scene=view, hoverinfo="skip")
    for is_right, colour in ((True, RIGHT), (False, WRONG)):
        if len(lines := scene.lines[scene.line_is_right == is_right]):
            x, y, z = broken_lines(lines)
            figure.add_scatter3d(x=x, y=y, z=z, mode="lines", line={"color": colour, "width": 2}, hoverinfo="skip")
    return figure


def channel_figure(mesh: Mesh, values: Mapping[str, np.ndarray]) -> go.Figure:
    """`values` has [layers + 1, vertices] by title. Each body keeps one colour scale through its layers."""
    figure, depth = _views(list(values), mesh.vertices, len(values)), max(map(len, values.values()))
    for place, layers in enumerate(values.values()):
        low, high = np.nanpercentile(layers, [0.5, 99.5])
        bar = {"x": (place + 0.92) / len(values), "thickness": 10, "len": 0.6, "outlinewidth": 0}
        scale = {"colorscale": "Viridis", "cmin": low, "cmax": high + 1e-9, "colorbar": bar}
        hover = "%{intensity:.3g}<extra></extra>"
        figure.add_mesh3d(**_surface(mesh), intensity=layers[0], scene=_view_name(place), hovertemplate=hover, **scale)
    figure.frames = [
        go.Frame(
            name=str(layer), data=[go.Mesh3d(intensity=each[min(layer, len(each) - 1)]) for each in values.values()]
        )
        for layer in range(depth)
    ]

    def showing(label: str, frames: list[str | None] | None, milliseconds: int = 0) -> dict[str, Any]:
        timing = {"mode": "immediate", "frame": {"duration": milliseconds}, "transition": {"duration": 0}}
        return {"label": label, "method": "animate", "args": [frames, timing]}

    buttons = [showing("Play", None, 500), showing("Pause", [None])]
    corner = {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top", "pad": {"t": 36}, "font_color": NEUTRAL}
    steps = [showing(str(layer), [str(layer)]) for layer in range(depth)]
    return figure.update_layout(
        updatemenus=[{"type": "buttons", "direction": "left", "buttons": buttons, "showactive": False, **corner}],
        sliders=[{"steps": steps, "x": 0.18, "len": 0.8, "currentvalue": {"prefix": "Layer "}}],
    )


def _surface(mesh: Body | Mesh) -> dict[str, Any]:
    corners = dict(zip("xyzijk", [*mesh.vertices.T, *mesh.faces.T], strict=True))
    return {**corners, "lighting": _LIGHTING, "lightposition": {"x": 0, "y": 1000, "z": 10000}}


def _view_name(place: int) -> str:
    return f"scene{place + 1 if place else ''}"


def _views(titles: Sequence[str], points: np.ndarray, count: int) -> go.Figure:
    """Views side by side, each on the same box about `points`, from the front."""
    low, high = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
    axes = {
        f"{axis}axis": {"visible": False, "showspikes": False, "range": ends}
        for axis, *ends in zip("xyz", low, high, strict=True)
    }
    width, depth, height = size = (high - low) / (high - low).max()
    distance = 1.25 * max(height, width * count / 1.8) + depth / 3
    camera = {"eye": {"x": 0, "y": -distance, "z": 0}, "up": {"x": 0, "y": 0, "z": 1}}
    box = {**axes, "aspectmode": "manual", "aspectratio": dict(zip("xyz", size, strict=True)), "camera": camera}
    views = {_view_name(n): {"domain": {"x": [n / count, (n + 1) / count]}, **box} for n in range(count)}
    figure = blank_figure(HEIGHT, showlegend=False, modebar_orientation="v", **views).update_layout(
        uirevision=f"{count} of {len(titles)}"
    )
    for place, title in enumerate(titles):
        where = {"x": (place + 0.5) / len(titles), "y": 1, "xref": "paper", "yref": "paper", "yanchor": "bottom"}
        figure.add_annotation(text=escape(title), showarrow=False, xanchor="center", font_size=14, **where)
    return figure
