"""What both viewers draw, and the scene of a run: its template and the matched meshes, coloured."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from engine.figures.meshes.colours import ERROR_STOPS, chequered, colour_bytes, on_scale, position_colours
from engine.figures.style import NO_LABEL, RIGHT, WRONG
from engine.meshes.geometry.labels import UNKNOWN
from engine.meshes.geometry.mesh import Mesh

COLOURINGS = ("transferred colour", "checker", "geodesic error", "right and wrong")
ERROR_KEY = "grey at 0, yellow at 0.01, red at 0.05 and purple from 0.2"
GAP = 0.15
MARGIN = 0.05  # room for the picker's marks, which Plotly would clip
WIDEST = 1.8  # the width of a row of views over its height, at which its shapes just fit


@dataclass(frozen=True)
class Body:
    title: str
    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray  # [vertices, 3], as bytes


@dataclass(frozen=True)
class Scene:
    """With lines, the bodies share one space; without, each has its own view."""

    bodies: list[Body]
    lines: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 3)))  # from a vertex to its predicted match
    line_is_right: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=bool))

    @property
    def joined(self) -> bool:
        return bool(len(self.lines))

    @property
    def left_to_right(self) -> list[Body]:
        return sorted(self.bodies, key=lambda body: body.vertices[:, 0].mean()) if self.joined else self.bodies

    @property
    def views(self) -> "Views":
        points = np.concatenate([body.vertices for body in self.bodies])
        return Views(points, 1 if self.joined else len(self.bodies))


@dataclass(frozen=True)
class Views:
    """Views side by side, each on the same box, from the front."""

    points: np.ndarray
    count: int

    @property
    def box(self) -> np.ndarray:
        """Its low corner and its high one."""
        return np.stack([self.points.min(axis=0) - MARGIN, self.points.max(axis=0) + MARGIN])

    @property
    def aspect(self) -> float:
        """Nothing is cut off while the row is at least this many times as wide as it is high."""
        width, _, height = np.ptp(self.box, axis=0)
        return float(min(self.count * width / height, WIDEST))

    def distance(self, degrees: float) -> float:
        """From the box's centre to the nearest camera that sees it all, within this angle from top to bottom."""
        across, depth, up = (self.points - self.box.mean(axis=0)).T
        reach = np.maximum(abs(up), self.count * abs(across) / self.aspect) + MARGIN / 2
        return float((reach / np.tan(np.radians(degrees / 2)) - depth).max())


def match_scene(
    template: Mesh,
    target: Mesh,
    matches: Mapping[str, tuple[np.ndarray, np.ndarray]],
    colouring: str,
    lines: int,
    truth: np.ndarray | None = None,
) -> Scene:
    """The template comes first. `matches` has, by title, the predicted vertices and their errors.

    `truth` has the right vertices. Without it, the meshes share one vertex order.
    """
    truth = np.arange(len(target.vertices)) if truth is None else truth
    pattern = _pattern(template, colouring)
    bodies = [Body("Template", template.vertices, template.faces, pattern)]
    ends, is_right = [np.empty((0, 2, 3))], [np.empty(0, dtype=bool)]
    spacing = abs(template.vertices[:, 0]).max() + abs(target.vertices[:, 0]).max() + GAP if lines else 0
    for side, (title, (predicted, errors)) in zip((1, -1), matches.items(), strict=False):
        right, scored = predicted == truth, ~np.isnan(errors) & (truth != UNKNOWN)
        colours = pattern[predicted]
        if colouring == "geodesic error":
            colours = on_scale(np.nan_to_num(errors), ERROR_STOPS)
        elif colouring == "right and wrong":
            colours = np.where(right[:, None], colour_bytes(RIGHT), colour_bytes(WRONG))
        colours[(predicted == UNKNOWN) if colouring in COLOURINGS[:2] else ~scored] = colour_bytes(NO_LABEL)
        vertices = target.vertices + np.array([side * spacing, 0, 0], dtype=np.float32)
        bodies.append(Body(title, vertices, target.faces, colours))
        chosen = np.random.RandomState(0).permutation(np.flatnonzero(scored))[:lines]
        ends.append(np.stack([vertices[chosen], template.vertices[predicted[chosen]]], axis=1))
        is_right.append(right[chosen])
    return Scene(bodies, np.concatenate(ends), np.concatenate(is_right))


def _pattern(template: Mesh, colouring: str) -> np.ndarray:
    if colouring not in COLOURINGS[:2]:
        return np.tile(colour_bytes(NO_LABEL), (len(template.vertices), 1))
    return (chequered if colouring == "checker" else position_colours)(template.vertices, template.vertices)
