"""The player's panels as a GIF, for slides."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from engine.figures.depth.film import Film, films
from engine.figures.depth.player import Panel
from engine.figures.style import INK, NEUTRAL, PAPER, SHADE

WIDTH, HEIGHT, MARGIN, HEADER, GAUGE = 520, 440, 24, 56, 70  # of one panel, in pixels
FINENESS = 2  # it is drawn this many times as large, and shrunk, to smooth its edges
FRAMES, FRAME_MILLISECONDS, PAUSE_MILLISECONDS = 48, 100, 1500
EDGE, ACCENT = "#e3e5ea", "#4b55c8"
LEAST_DECADES = 3  # that the gauge reaches each way


def panels_gif(panels: Sequence[Panel]) -> bytes:
    """Side by side, at a fixed scale, so that a collapse shows. It lingers on the early layers, where most happens."""
    shown = films(panels)
    changes = [abs(change) for film in shown for change in _decades(film) if math.isfinite(change)]
    decades, frames = math.ceil(max([LEAST_DECADES, *changes])), []
    depth = max(film.depth for film in shown)
    for time in min(film.last_still for film in shown if film.depth == depth) * np.linspace(0, 1, FRAMES) ** 2:
        picture = Image.new("RGB", (WIDTH * len(shown), HEIGHT))
        for place, film in enumerate(shown):
            picture.paste(_frame(film, min(time, film.depth), decades), (WIDTH * place, 0))
        frames.append(picture)
    colours = _palette([frames[0], frames[FRAMES // 3], frames[-1]])
    first, *rest = (frame.quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames)
    durations = [PAUSE_MILLISECONDS // 2, *[FRAME_MILLISECONDS] * (FRAMES - 2), PAUSE_MILLISECONDS]
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def _palette(frames: list[Image.Image]) -> Image.Image:
    """The paper and the disc are put in exactly, since the search would take them for one colour."""
    found = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames])).quantize(126, Image.Quantize.FASTOCTREE)
    darker = [colour for colour in np.reshape(found.getpalette() or [], (-1, 3)).tolist() if min(colour) < 235]
    found.putpalette([part for colour in (*map(ImageColor.getrgb, (PAPER, SHADE)), *darker) for part in colour])
    return found


def _decades(film: Film) -> list[float]:
    """By how many powers of ten each layer's norm is above the first that is not zero."""
    start = next(filter(None, film.norms or []), 1)
    return [math.log10(norm / start) if norm else -math.inf for norm in film.norms or []]


def _frame(film: Film, time: float, decades: int) -> Image.Image:
    layer, before, after = round(time), film.points[math.floor(time)], film.points[math.ceil(time)]
    centre = FINENESS * np.array([WIDTH - (GAUGE if film.norms else 0), HEIGHT + HEADER]) / 2
    reach = FINENESS * (HEIGHT - HEADER - 1.5 * MARGIN) / 2
    points = centre + (before + time % 1 * (after - before)) * [reach, -reach]
    picture = Image.new("RGB", (FINENESS * WIDTH, FINENESS * HEIGHT), PAPER)
    pen, radius = ImageDraw.Draw(picture), FINENESS * float(np.clip(100 / len(points) ** 0.5, 1.8, 6))
    if film.in_disc:
        pen.circle(tuple(centre), reach + 7 * FINENESS, SHADE)
    for line in points[film.edges].reshape(-1, 4).tolist():
        pen.line(line, EDGE)
    colours, cns = [ImageColor.getrgb(colour) for colour in film.colours], set(film.cns)
    for point in film.order.tolist():
        place, colour = tuple(points[point]), colours[film.shades[layer, point]]
        if point in cns:
            pen.regular_polygon((place, 9 * FINENESS), 4, 45, colour, INK, FINENESS)
        else:
            pen.circle(place, radius, colour)
    _write(pen, film.title, MARGIN, 22, 17, INK)
    _write(pen, f"Layer {layer} of {film.depth} · {film.notes[layer]}", MARGIN, 45, 14, NEUTRAL)
    if film.norms:
        _gauge(pen, film.norms[layer], max(_decades(film)[layer] / decades, -1), decades)
    return picture.reduce(FINENESS)


def _gauge(pen: ImageDraw.ImageDraw, norm: float, level: float, decades: int) -> None:
    """`level` is from −1 to 1, and 0 at the first layer's norm."""
    x, y, half = WIDTH - GAUGE - 6, (HEIGHT + HEADER) / 2 + 20, 125
    for low, high, colour in ((-1, 1, EDGE), (min(level, 0), max(level, 0), ACCENT)):
        box = (x - 3, y - half * high - 3, x + 3, y - half * low + 3)
        pen.rounded_rectangle([FINENESS * edge for edge in box], 3 * FINENESS, colour)
    pen.circle((FINENESS * x, FINENESS * (y - half * level)), 6 * FINENESS, ACCENT)
    most = 10**decades if decades == LEAST_DECADES else f"1e{decades}"
    for text, height in ((f"x {most}", y - half), ("start", y), (f"/ {most}", y + half)):
        _write(pen, text, x + 12, height, 12, NEUTRAL)
    _write(pen, "Norm", x - 6, y - half - 42, 12, NEUTRAL)
    _write(pen, f"{norm:.2g}", x - 6, y - half - 24, 16, INK)


def _write(pen: ImageDraw.ImageDraw, text: str, x: float, y: float, size: int, ink: str) -> None:
    pen.text((FINENESS * x, FINENESS * y), text, ink, ImageFont.load_default(FINENESS * size), anchor="lm")
