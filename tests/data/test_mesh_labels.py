"""Sets whose meshes share one vertex order, and sets whose meshes each have their own."""

import numpy as np
import pytest

from engine.api.meshes.correspondence import named_set
from engine.errors import OrreryError
from engine.meshes.files.sets import MeshSet, load_set, save_set
from engine.meshes.geometry.controls import flipped, renumbered
from engine.meshes.geometry.labels import UNKNOWN, require_one_order, template_labels
from engine.meshes.geometry.mesh import Mesh
from tests.meshes import blobs, ply, sphere, zipped

BLOBS = [mesh.standardised() for mesh in blobs(6)]
NAMES = [f"{number}.ply" for number in range(6)]


def test_both_layouts_give_the_templates_own_vertex():
    random = np.random.RandomState(0)
    meshes, vertex_of_point = zip(*(renumbered(BLOBS[0], random) for _ in NAMES), strict=True)
    by_point = [(vertices, np.arange(60)) for vertices in vertex_of_point]
    by_vertex = [(np.arange(60), vertices.argsort()) for vertices in vertex_of_point]
    for pairs in (by_point, by_vertex):
        for mesh, labels in zip(meshes, template_labels(meshes, pairs, NAMES), strict=True):
            assert (meshes[0].vertices[labels] == mesh.vertices).all()


def test_a_point_that_the_template_lacks_is_unknown_and_a_mesh_with_no_other_is_refused():
    template, other = (np.array([7, 8, 9]), np.array([50, 40, 40])), (np.arange(4), np.array([40, 45, -1, 50]))
    labels = template_labels(BLOBS[:2], [template, other], NAMES[:2])
    assert labels[1][:5].tolist() == [8, UNKNOWN, UNKNOWN, 7, UNKNOWN]
    with pytest.raises(OrreryError, match=r"No vertex of 1\.ply"):
        template_labels(BLOBS[:2], [template, (other[0], other[1] + 100)], NAMES[:2])


def test_a_set_with_its_own_triangles_is_stored_whole_and_its_labels_are_in_its_checksum():
    meshes = [sphere(size).standardised() for size in (30, 40, 20)]
    labels = [np.arange(len(mesh.vertices)) % 31 - 1 for mesh in meshes]
    save_set("own-0123456789", saved := MeshSet(meshes, NAMES[:3], labels, np.ones((3, 4, 4))))
    opened = load_set("own-0123456789")
    assert opened.checksum == saved.checksum != MeshSet(meshes, [], [each[::-1] for each in labels]).checksum
    assert opened.truth(1).tolist() == labels[1].tolist() and opened.placements.shape == (3, 4, 4)


@pytest.mark.parametrize("odd", [0, 3, 5])
def test_the_file_in_another_order_is_named(odd):
    meshes = [renumbered(mesh, np.random.RandomState(0))[0] if n == odd else mesh for n, mesh in enumerate(BLOBS)]
    with pytest.raises(OrreryError, match=rf"^{odd}\.ply lists its vertices in another order than \d\.ply\. All"):
        require_one_order(meshes, NAMES)


def test_other_poses_and_triangles_pass_and_a_few_shuffled_vertices_do_not():
    random, bodies = np.random.RandomState(0), load_set("bodies").meshes[::19]
    require_one_order([flipped(bodies[0], random), *bodies[1:]], NAMES)
    order = np.arange(6890)
    some = random.choice(order, 69, replace=False)
    order[some] = np.roll(some, 1)
    bodies[2] = Mesh(bodies[2].vertices[order], order.argsort()[bodies[2].faces])
    with pytest.raises(OrreryError, match=r"^2\.ply"):
        require_one_order(bodies, NAMES)


def own_triangles(suffix, folder="", write="{}\n".format):
    """Balls of different sizes, labelled by the nearest of 300 points."""
    points, files = sphere(300).vertices, {}
    for number, ball in enumerate(map(sphere, (300, 250, 400, 350))):
        nearness = ball.vertices @ points.T
        numbers = nearness.argmax(axis=1) if suffix == "txt" else nearness.argmax(axis=0) + 1
        files[f"set/off/{number}.ply"] = ply(ball.vertices * [1, 1, 1.1], ball.faces)
        files[f"set/{folder or 'off'}/{number}.{suffix}"] = "".join(map(write, numbers)).encode()
    return files


def imported(tmp_path, files):
    return load_set(named_set(str(zipped(tmp_path / "set.zip", files))))


@pytest.mark.parametrize(("suffix", "folder"), [("txt", ""), ("vts", ""), ("vts", "corres")])
def test_label_files_name_the_nearest_point_however_they_were_saved(tmp_path, suffix, folder):
    found = imported(tmp_path, files := own_triangles(suffix, folder))
    for number, mesh in enumerate(found.meshes):
        known = found.scored(number)
        gaps = mesh.vertices[known] - found.template.vertices[found.truth(number)[known]]
        assert known.mean() > 0.7 and np.linalg.norm(gaps, axis=1).max() < 0.05
    other = own_triangles(suffix, folder, "  {:.7e}\r\n".format)
    other = {name: x if name.endswith("ply") else b"\xef\xbb\xbf" + x + b"\r\n" for name, x in other.items()}
    assert other != files and imported(tmp_path, other).checksum == found.checksum


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("2.txt", lambda lines: None, r"2\.ply has no file like set/off/0\.txt"),
        ("2.txt", lambda lines: lines[1:], r"2\.txt has 399 lines, but its mesh has 400"),
        ("2.txt", lambda lines: [b"0.5", *lines[1:]], r"2\.txt must be .* one whole number"),
        ("2.txt", sorted, r"file of set/off/2\.ply sends neighbouring vertices far apart"),
        ("0.vts", lambda lines: np.random.RandomState(0).permutation(lines), r"file of set/off/0\.ply sends"),
        ("1.vts", lambda lines: [b"0", *lines[1:]], r"1\.vts names vertex 0, .* from 1 to 250"),
        ("1.vts", lambda lines: lines[:-1], r"1\.vts has 299 lines, but set/off/0\.vts has 300"),
    ],
)
def test_a_bad_label_file_is_named(tmp_path, name, change, message):
    files = own_triangles(name[2:])
    if (lines := change(files.pop(f"set/off/{name}").split())) is not None:
        files[f"set/off/{name}"] = b"\n".join(lines)
    with pytest.raises(OrreryError, match=message):
        imported(tmp_path, files)


def test_notes_are_not_labels_and_an_import_checks_the_order(tmp_path):
    files = {name: ply(mesh.vertices, mesh.faces) for name, mesh in zip(NAMES, BLOBS, strict=True)}
    assert imported(tmp_path, files | {"0.txt": b"Scanned on Monday", "1.txt": b"1 2 3"}).labels is None
    shuffled, _ = renumbered(BLOBS[5], np.random.RandomState(0))
    with pytest.raises(OrreryError, match=r"5\.ply lists its vertices in another order"):
        imported(tmp_path, files | {"5.ply": ply(shuffled.vertices, shuffled.faces)})
