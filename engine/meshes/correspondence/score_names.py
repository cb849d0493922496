"""The names of a correspondence's scores. Importing this loads no numerical library."""

REMESHED = {"_finer": "Finer", "_coarser": "Coarser", "_uneven": "Uneven", "_marching_cubes": "Marching cubes"}
CONTROLS = {"": "Test meshes", "_renumbered": "Renumbered", "_flipped": "Edges flipped"}
TESTS = CONTROLS | REMESHED
"""The endings of the names of a correspondence's scores, and what each was measured on, in the order that is stored."""

MESH_SCORES = (
    *(score + ending for score in ("geodesic_error", "exact") for ending in ("_remeshed", *REMESHED)),
    *(score + ending for ending in CONTROLS for score in ("exact", "geodesic_error")),
)
"""In the order that is shown. `_remeshed` is the mean over REMESHED, where a run has those."""
