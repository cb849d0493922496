"""Effective resistance and load, with every edge a resistor of one ohm.

With b = e_i − e_j, the resistance of an edge is bᵀL⁺b. Its load is ‖L⁺b‖², the squared biharmonic distance: the sum,
over all pairs of nodes, of the squared current that the edge carries between them, divided by the number of nodes.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.sparse import csr_array, diags_array, triu
from scipy.sparse.csgraph import connected_components

from engine.dynamics.matrices import laplacian
from engine.dynamics.neighbourhoods import components

DENSE_NODES = 3500  # the largest component that is inverted
EDGES_AT_ONCE = 1000
MOST_PROBES, FEWEST_PROBES, PROBE_ENTRIES = 32, 8, 2e7  # a larger graph gets fewer
MOST_ITERATIONS, MOST_WORK, TOLERANCE = 500, 3e9, 1e-3


class Resistances(NamedTuple):
    resistance: np.ndarray
    load: np.ndarray
    note: str  # how they were estimated, or "" if they are exact


def resistances(links: csr_array, edges: np.ndarray) -> Resistances:
    """For some of the edges, given as [edges, 2], of an adjacency of booleans."""
    found, note = np.zeros((2, len(edges))), ""
    parts, component = components(links), connected_components(links, directed=False)[1][edges[:, 0]]
    for number in np.unique(component):
        nodes, chosen = parts[number], component == number
        matrix, own = links[nodes][:, nodes].astype(float), nodes.searchsorted(edges[chosen])
        if len(nodes) <= DENSE_NODES:
            found[:, chosen] = _exact(matrix, own)
        else:
            found[0, chosen], found[1, chosen], note = _estimated(matrix, own)
    return Resistances(found[0], found[1], note)


def _exact(matrix: csr_array, edges: np.ndarray) -> np.ndarray:
    """On a connected graph, the inverse of L + 1/n acts on b as L⁺ does."""
    upper = dpotri(dpotrf(laplacian(matrix).toarray() + 1 / matrix.shape[0])[0])[0]
    inverse, (i, j) = upper + np.triu(upper, 1).T, edges.T
    parts = np.array_split(edges, len(edges) // EDGES_AT_ONCE + 1)
    load = np.concatenate([np.square(inverse[part[:, 0]] - inverse[part[:, 1]]).sum(axis=1) for part in parts])
    return np.stack([inverse[i, i] + inverse[j, j] - 2 * inverse[i, j], load])


def _estimated(matrix: csr_array, edges: np.ndarray) -> Resistances:
    """Spielman and Srivastava's sketch: the mean squared voltage across an edge, under random currents.

    Currents of ±1 along every edge give the resistance, which is then exact for a bridge. Into every node, the load.
    """
    size, random, (source, target) = matrix.shape[0], np.random.RandomState(0), triu(matrix).nonzero()
    probes = int(np.clip(PROBE_ENTRIES / matrix.nnz, FEWEST_PROBES, MOST_PROBES))
    signs = (random.choice([-1.0, 1.0], len(source)) for _ in range(probes))
    along = np.column_stack([np.bincount(source, sign, size) - np.bincount(target, sign, size) for sign in signs])
    into = random.choice([-1.0, 1.0], (size, probes))
    voltages, converged = _solve(matrix, np.hstack([along, into - into.mean(axis=0)]))
    resistance, load = np.square(voltages[edges[:, 0]] - voltages[edges[:, 1]]).reshape(-1, 2, probes).mean(axis=2).T
    note = f"Resistance and load are estimates from {probes} random currents, good to about {(2 / probes) ** 0.5:.0%}."
    return Resistances(resistance.clip(max=1), load, note + ("" if converged else " The solver was stopped early."))


def _solve(matrix: csr_array, currents: np.ndarray) -> tuple[np.ndarray, bool]:
    """L⁺ times each column, by conjugate gradients on the normalised Laplacian. SciPy's take one column at a time."""
    scale = diags_array(matrix.sum(axis=1) ** -0.5)
    operator, residual = (scale @ laplacian(matrix) @ scale).astype(np.float32), (scale @ currents).astype(np.float32)
    x, direction, squares = np.zeros_like(residual), residual.copy(), _dots(residual, residual)
    enough = TOLERANCE**2 * squares
    for _ in range(min(MOST_ITERATIONS, int(MOST_WORK / operator.nnz / x.shape[1]) + 10)):
        if not (active := squares > enough).any():
            break
        product = operator @ direction
        step = np.divide(squares, _dots(direction, product), out=np.zeros_like(squares), where=active)
        x += step * direction
        residual -= step * product
        squares, before = _dots(residual, residual), squares
        direction = residual + np.divide(squares, before, out=np.zeros_like(squares), where=active) * direction
    return scale @ x, bool((squares <= enough).all())


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)
