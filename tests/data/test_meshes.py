"""Meshes as people save them, and distances on them."""

from functools import partial

import numpy as np
import pytest
import pyvista

from engine.api.meshes.correspondence import named_set
from engine.errors import OrreryError
from engine.meshes.files import importing, sources
from engine.meshes.files.formats import read_mesh
from engine.meshes.files.names import stored_sets
from engine.meshes.files.sets import load_set
from engine.meshes.geometry.controls import flipped, renumbered
from engine.meshes.geometry.geodesics import NO_PATH, distances_on, match_errors
from engine.meshes.geometry.labels import UNKNOWN
from engine.meshes.geometry.mesh import Mesh
from tests.meshes import blobs, faust_layout, obj, off, ply, sphere, zipped

WRITERS = [
    ("a.ply", ply),
    ("a.PLY", partial(ply, encoding="binary_big_endian")),
    ("a.ply", partial(ply, encoding="ascii")),
    ("a.ply", lambda *mesh: ply(*mesh, encoding="ascii").replace(b"\n", b"")),
    ("a.obj", obj),
    ("a.off", off),
    ("a.off", partial(off, gap="")),
]
BALL = sphere(60)


def imported(tmp_path, files):
    return load_set(named_set(str(zipped(tmp_path / "meshes.zip", files))))


def clean_files(write=ply, suffix="ply"):
    return {f"pose{number}.{suffix}": write(mesh.vertices, mesh.faces) for number, mesh in enumerate(blobs(12))}


@pytest.mark.parametrize(("name", "write"), WRITERS)
def test_vertices_stay_as_listed_and_polygons_become_triangles(name, write):
    vertices = np.array([[9, 9, 9], [0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 0], [0.5, 2, 1e-3]])
    mesh = read_mesh(name, write(vertices, [[6, 5, 3], [1, 2, 3, 4], [2, 2, 3], [3, 4, 5]]))
    assert mesh.vertices.tolist() == vertices.tolist()
    assert mesh.faces.tolist() == [[6, 5, 3], [1, 2, 3], [1, 3, 4], [3, 4, 5]]


@pytest.mark.parametrize(("name", "binary"), [("a.ply", True), ("a.ply", False), ("a.obj", False)])
def test_what_vtk_writes(tmp_path, name, binary):
    written = pyvista.PolyData.from_regular_faces(BALL.vertices, BALL.faces).compute_normals()
    written.save(tmp_path / name, binary=binary)
    mesh = read_mesh(name, (tmp_path / name).read_bytes())
    assert mesh.vertices == pytest.approx(written.points, abs=1e-5) and (mesh.faces == written.regular_faces).all()


@pytest.mark.parametrize(("name", "write"), WRITERS)
@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.8, 0.97])
def test_a_truncated_file_is_named(tmp_path, name, write, share):
    files = clean_files(write, name[2:])
    cut = f"pose3.{name[2:]}"
    files[cut] = files[cut][: int(share * len(files[cut]))]
    with pytest.raises(OrreryError, match=f"{cut} .*truncated"):
        imported(tmp_path, files)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ply(sphere(61).vertices, sphere(61).faces), "pose0.ply has 61 vertices, but pose1.ply has 60.*holds both"),
        (ply(BALL.vertices, []), "pose0.ply has no faces: it is a point cloud"),
        (ply(BALL.vertices * [1, np.nan, 1], BALL.faces), "pose0.ply has a NaN"),
        (ply(BALL.vertices, BALL.faces + 1), "pose0.ply has a face that names a vertex beyond its 60"),
        (ply(0 * BALL.vertices, BALL.faces), "pose0.ply has no area"),
        (ply(BALL.vertices, BALL.faces).replace(b"face 116", b"face 99999"), "pose0.ply is truncated"),
        (ply(BALL.vertices, BALL.faces).replace(b"face 116", b"face 100"), "pose0.ply .* more than its header"),
    ],
    ids=range(7),
)
def test_a_bad_mesh_is_named_with_its_cause_and_nothing_is_stored(tmp_path, content, message):
    with pytest.raises(OrreryError, match=message):
        imported(tmp_path, clean_files() | {"pose0.ply": content})
    assert stored_sets() == ["bodies"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": b"", "._a.ply": b""}, "meshes.zip' holds no PLY, OBJ, OFF, STL or GLB mesh"),
        (dict(list(clean_files().items())[:2]), "too few meshes to split: pose0.ply, pose1.ply"),
        (clean_files() | clean_files(obj, "obj"), "pose0.ply and pose0.obj seem to be copies"),
    ],
)
def test_a_bad_archive(tmp_path, files, message):
    with pytest.raises(OrreryError, match=message):
        imported(tmp_path, files)


def test_a_cut_off_zip_and_a_missing_path(tmp_path):
    path = zipped(tmp_path / "cut.zip", clean_files())
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(OrreryError, match=r"cut\.zip.*damaged, truncated"):
        named_set(str(path))
    for missing in ("bodys", "", "~nobody-at-all/x"):
        with pytest.raises(OrreryError, match=r"no folder or zip.*bodies"):
            named_set(missing)


def test_an_oversized_entry_is_refused_unread_and_a_scan_costs_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 1e6)
    large = {"MPI-FAUST/training/scans/tr_scan_001.ply": bytes(2_000_000)}
    assert len(imported(tmp_path, faust_layout(blobs()) | large).meshes) == 10
    monkeypatch.setattr(importing, "read_mesh", None)
    with pytest.raises(OrreryError, match=r"tr_scan_001\.ply has 2 MB, and the limit is 1 MB"):
        imported(tmp_path, clean_files() | large)


def test_nothing_in_a_zip_is_written_anywhere(tmp_path):
    found = imported(tmp_path, {f"../{name}": content for name, content in clean_files().items()})
    assert found.names == [f"pose{number}.ply" for number in range(12)]
    assert not list(tmp_path.parent.glob("*.ply"))
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".zip", ".npz"}


def test_fausts_layout_is_found_at_any_level(tmp_path):
    for name, content in (files := faust_layout(blobs(100, 20))).items():
        (tmp_path / "all" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "all" / name).write_bytes(content)
    folder = tmp_path / "all" / "MPI-FAUST" / "training" / "registrations"
    paths = [zipped(tmp_path / "MPI-FAUST.zip", files), folder, *folder.parents[:3]]
    (name,) = {named_set(str(path)) for path in paths}
    assert name.startswith("own-") and load_set(name).split == (range(70), range(70, 80), range(80, 100))
    assert load_set(name).names[80] == "tr_reg_080.ply"


def test_only_meshes_of_fausts_names_and_size_that_are_not_our_bodies_are_called_faust(tmp_path):
    def name_of(mesh):
        files = dict.fromkeys(importing.FAUST_NAMES, ply(mesh.vertices, mesh.faces))
        return named_set(str(zipped(tmp_path / "MPI-FAUST.zip", files)))

    assert name_of(sphere(6890)).startswith("faust-") and name_of(load_set("bodies").template).startswith("own-")


@pytest.mark.parametrize("turn", [np.eye(3), [[1, 0, 0], [0, 0, 1], [0, -1, 0]], [[0, 0, 1], [1, 0, 0], [0, 1, 0]]])
def test_units_position_and_up_axis_make_no_difference(tmp_path, turn):
    files = {
        f"{number}.obj": obj(1000 * mesh.vertices @ np.transpose(turn) + 1e6 * number, mesh.faces)
        for number, mesh in enumerate(blobs(12))
    }
    for moved, clean in zip(imported(tmp_path, files).meshes, imported(tmp_path, clean_files()).meshes, strict=True):
        assert moved.vertices == pytest.approx(clean.vertices, abs=1e-6) and clean.areas.sum() == pytest.approx(1)


def test_geodesic_error_on_a_sphere_is_the_angle_over_the_root_of_the_area():
    ball = sphere(2000)
    predicted = np.stack([np.random.RandomState(0).permutation(2000), np.arange(2000)])
    angles = np.arccos((ball.vertices[predicted[0]] * ball.vertices).sum(axis=1).clip(-1, 1))
    errors = match_errors(
        distances_on(Mesh(50 * ball.vertices, ball.faces)), np.tile(np.arange(2000), (2, 1)), predicted
    )
    assert errors[0] == pytest.approx(angles / np.sqrt(4 * np.pi), abs=0.02) and not errors[1].any()
    assert errors[0].mean() == pytest.approx(angles.mean() / np.sqrt(4 * np.pi), rel=0.02)


def test_an_unused_vertex_is_not_scored_and_another_piece_has_no_path():
    vertices = np.vstack([[[1e9, 0, 0]], BALL.vertices, BALL.vertices + 3])
    predicted = np.r_[5, 61, 3, 3:121]
    distances = distances_on(Mesh(vertices, np.vstack([BALL.faces + 1, BALL.faces + 61])))
    errors = match_errors(distances, np.r_[UNKNOWN, 1:121], predicted)
    assert np.isnan(errors[0]) and errors[1] == NO_PATH and 0 < errors[2] < 0.3 and not errors[3:].any()


def test_the_controls_keep_the_surface():
    ball, random = sphere(500), np.random.RandomState(0)
    shuffled, numbers = renumbered(ball, random)
    assert (shuffled.vertices[numbers] == ball.vertices).all() and (numbers != np.arange(500)).mean() > 0.9
    assert shuffled.areas.sum() == pytest.approx(ball.areas.sum())
    other = flipped(ball, random)
    before, after = (set(map(tuple, mesh.edges.T)) for mesh in (ball, other))
    assert len(after) == len(before) == 1494 and len(after - before) == pytest.approx(149, abs=2)
    assert set(map(tuple, other.sides)) == set(map(tuple, other.sides[:, ::-1]))  # still closed and oriented
