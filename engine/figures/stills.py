"""What a strip of still layers shows. `strip.py` draws it with Plotly, and `printed/strip.py` with Matplotlib."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.figures.film import Film, films
from engine.figures.player import Panel, still_layers

STILLS = 7
RIM = 1.05  # the disc's radius, and half of a still's side


class Still(NamedTuple):
    """Its dots are in the order in which they are drawn."""

    layer: int
    captions: list[str]
    points: np.ndarray  # [dots, 2]
    shades: np.ndarray  # places in the row's `colours`


class Row(NamedTuple):
    title: str
    stills: list[Still]
    colours: list[str]
    names: list[str]  # of the dots
    is_cn: np.ndarray
    radius: float  # of a dot, in pixels of a still that is 140 wide
    in_disc: bool


class Strip(NamedTuple):
    rows: list[Row]
    columns: int
    legend: dict[str, str]  # each group's colour, by its name


def describe_strip(panels: Sequence[Panel], most_columns: int = STILLS) -> Strip:
    shown = films(panels)
    rows = [_row(film, most_columns) for film in shown]
    legend = {name: colour for film in shown for name, colour in film.legend.items()}
    return Strip(rows, max(len(row.stills) for row in rows), legend)


def _row(film: Film, columns: int) -> Row:
    order = film.order
    stills = [
        Still(layer, film.captions(layer), film.points[layer, order], film.shades[layer, order])
        for layer in still_layers(film.last_still, columns)
    ]
    names, radius = [film.names[dot] for dot in order], float(np.clip(55 / len(order) ** 0.5, 1.1, 4))
    return Row(film.title, stills, film.colours, names, np.isin(order, film.cns), radius, film.in_disc)
