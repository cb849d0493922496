"""The changed copies of a set's meshes that runs train and are scored on. Every run meets the same copies."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from engine.meshes.correspondence.score_names import REMESHED, TESTS
from engine.meshes.files.sets import MeshSet
from engine.meshes.geometry.augmentation import augmented
from engine.meshes.geometry.controls import flipped, renumbered
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.remeshing import REMESHINGS
from engine.meshes.models.mesh_network import PreparedMesh

AUGMENTED = ("_augmented_1", "_augmented_2")
MOST_AUGMENTED = 70  # training meshes; in a larger set they are spread evenly

Key = tuple[int, str]
"""A mesh's number, and a change: one of TESTS or AUGMENTED. The empty one is the mesh as it is."""


class Example(NamedTuple):
    prepared: PreparedMesh
    labels: np.ndarray  # the template's vertex for each vertex, or UNKNOWN


Examples = Callable[[Key], Example]


def make_example(meshes: MeshSet, key: Key) -> Example:
    number, change = key
    mesh, labels = meshes.meshes[number], meshes.truth(number)
    random = np.random.RandomState([number, crc32(change.encode())])
    if change in ("_renumbered", "_flipped"):
        mesh, labels = _controls(meshes)[key]
    elif change:
        remesh = augmented if change in AUGMENTED else REMESHINGS[change[1:].replace("_", "-")]
        remeshed = remesh(mesh, random)
        mesh, labels = remeshed.mesh.standardised(), labels[remeshed.origins]
    return Example(PreparedMesh(mesh), labels)


@lru_cache(maxsize=1)
def _controls(meshes: MeshSet) -> dict[Key, tuple[Mesh, np.ndarray]]:
    """From one stream of random numbers, so that they are those that stored runs were scored on."""
    random, found = np.random.RandomState(0), {}
    for number in meshes.split[2]:
        shuffled, numbers = renumbered(mesh := meshes.meshes[number], random)
        found[number, "_renumbered"] = shuffled, meshes.truth(number)[numbers.argsort()]
        found[number, "_flipped"] = flipped(mesh, random), meshes.truth(number)
    return found


def training_keys(meshes: MeshSet, augment: bool) -> list[list[Key]]:
    """The copies of each training mesh."""
    numbers = meshes.split[0]
    copied = numbers[:: -(-len(numbers) // MOST_AUGMENTED)] if augment else ()
    return [[(number, change) for change in (("", *AUGMENTED) if number in copied else ("",))] for number in numbers]


def validation_keys(meshes: MeshSet, augment: bool) -> list[Key]:
    """A run that trains on new triangles is also validated on them."""
    numbers, changes = meshes.split[1], list(REMESHED)
    remeshed = [(number, changes[number % len(changes)]) for number in numbers] if augment else []
    return [(number, "") for number in numbers] + remeshed


def scoring_keys(meshes: MeshSet) -> list[Key]:
    return [(number, change) for change in TESTS for number in meshes.split[2]]
