"""A score by depth, and the measures by layer."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from engine.analysis.measures import LayerMeasures
from engine.figures.captions import MEASURES
from engine.figures.means import BAND, MeansChart
from engine.figures.printed.sheet import Sheet, as_text, pen, sheet

PANEL_INCHES = 1.6  # the least width of a measure's axes
MOST_MARKED = 20  # layers


def means_sheet(chart: MeansChart, width: float) -> Sheet:
    """Of a chart whose x axis is a scale."""
    with sheet(width, min(0.62 * width, 2.6)) as figure:
        axes, drawn = figure.subplots(), []
        for number, line in enumerate(chart.lines):
            drawn += axes.plot(line.x, line.means, **pen(number))
            axes.fill_between(line.x, line.lows, line.highs, color=pen(number)["color"], alpha=0.18, linewidth=0)
        axes.set(xlabel=as_text(chart.x_title), ylabel=as_text(chart.y_title), xscale=chart.x_scale)
        axes.set_xticks(chart.places, map(str, chart.places))
        axes.xaxis.set_minor_locator(NullLocator())
        figure.add_legend(drawn, [line.name for line in chart.lines], BAND)
    return figure


def measures_sheet(runs: Mapping[str, Sequence[LayerMeasures]], measures: Sequence[str], width: float) -> Sheet:
    """Axes for each measure, with a line for each run."""
    columns = min(len(measures), max(int(width / PANEL_INCHES), 1))
    rows = math.ceil(len(measures) / columns)
    with sheet(width, rows * min(0.45 + 0.55 * width / columns, 2.4)) as figure:
        for place, measure in enumerate(measures, start=1):
            axes, words = figure.add_subplot(rows, columns, place), MEASURES[measure]
            series = [np.array([getattr(layer, measure) for layer in layers], float) for layers in runs.values()]
            if words.logarithmic and any((values > 0).any() for values in series):
                axes.set_yscale("log", nonpositive="mask")
            lines = [axes.plot(values, **pen(n, len(values) < MOST_MARKED))[0] for n, values in enumerate(series)]
            axes.set(xlabel="Layer", title=words.title)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        figure.add_legend(lines, runs)
    return figure
