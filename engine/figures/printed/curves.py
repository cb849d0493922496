"""A score by depth, and the measures by layer."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from engine.figures.depth.by_layer import LayerChart
from engine.figures.printed.sheet import Sheet, as_text, pen, sheet
from engine.figures.sweeps.means import BAND, MeansChart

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


def measures_sheet(charts: Sequence[LayerChart], width: float) -> Sheet:
    """Axes for each measure, with a line for each run."""
    columns = min(len(charts), max(int(width / PANEL_INCHES), 1))
    rows = math.ceil(len(charts) / columns)
    with sheet(width, rows * min(0.45 + 0.55 * width / columns, 2.4)) as figure:
        for place, chart in enumerate(charts, start=1):
            axes, series = figure.add_subplot(rows, columns, place), [np.array(y, float) for y in chart.series.values()]
            if chart.logarithmic and any((values > 0).any() for values in series):
                axes.set_yscale("log", nonpositive="mask")
            if chart.is_fraction:
                axes.yaxis.set_major_formatter(PercentFormatter(1))
            lines = [axes.plot(values, **pen(n, len(values) < MOST_MARKED))[0] for n, values in enumerate(series)]
            axes.set(xlabel="Layer", title=as_text(chart.title, int(width / columns / 0.07)))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        figure.add_legend(lines, max((chart.series for chart in charts), key=lambda names: len("".join(names))))
    return figure
