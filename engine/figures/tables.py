"""The numbers of any Plotly figure, as CSV."""

from html import unescape
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go


def figure_csv(figure: go.Figure) -> str:
    """A row for each point, under the name of its series. Lines that only show a graph's edges are left out."""
    tables = [pd.DataFrame({"series": trace.name, **_columns(trace)}) for trace in figure.data if trace.name]
    table = pd.concat(tables or [pd.DataFrame(columns=["series", "x", "y"])]).dropna(subset="x")
    names = {axis: figure.layout[f"{axis}axis"].title.text or axis for axis in "xy"}
    return str(table.map(_as_text).rename(columns=names).to_csv(index=False))


def _columns(trace: Any) -> dict[str, Any]:
    if trace.type == "heatmap":
        x, y = np.meshgrid(trace.x, trace.y)
        return {"x": x.ravel(), "y": y.ravel(), "value": np.ravel(trace.customdata)}
    colours = trace.marker.color
    value = colours if isinstance(colours, np.ndarray) else trace.customdata
    columns = {"point": trace.text, "x": trace.x, "y": trace.y, "z": getattr(trace, "z", None), "value": value}
    return {name: values for name, values in columns.items() if values is not None}


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    text = unescape(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
