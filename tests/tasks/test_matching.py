"""The shipped matcher, on people that it never saw, from files to the map."""

import io
import json
from threading import get_ident

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.random import RandomState

import engine
from engine.api.meshes.matching import example_pair, map_meshes, shipped_channels, surface_layers
from engine.meshes.files.sets import load_set
from engine.meshes.geometry import cleaning
from engine.meshes.geometry.controls import renumbered
from engine.meshes.geometry.far_poses import FAR_POSES
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.posing import person, posed
from engine.meshes.geometry.remeshing import littered, random_rotation, resampled, voxelised
from engine.meshes.matching.examples import TEMPLATE_POSE, example
from engine.meshes.matching.maps import joined, locate
from engine.meshes.matching.matcher import read_matcher, save_matcher, shipped_matcher, shipped_path
from engine.meshes.matching.muon import Muon
from engine.meshes.matching.rebuild import RECIPES, resumption_in
from engine.meshes.matching.template import Template
from engine.meshes.matching.training import Sizes, train_matcher
from tests.meshes import blobs, obj, ply, sphere
from tests.processes import orrery


def errors(first, second, match):
    """In a straight line, on a body whose limbs are well apart."""
    spread = posed(person(9), TEMPLATE_POSE).standardised().vertices
    return np.linalg.norm(spread[first.origins] - spread[second.origins[match]], axis=1)


def located(mesh):
    return locate(mesh, shipped_matcher(), Template.of(shipped_matcher().template))


@pytest.fixture(scope="module")
def pair():
    bodies, random = load_set("bodies").meshes, RandomState(0)
    return littered(resampled(bodies[84], 2500, random, 1.0), random), littered(
        voxelised(bodies[93], 3000, random), random
    )


@pytest.fixture(scope="module")
def target(pair):
    return located(pair[1].mesh)


@pytest.fixture(scope="module")
def plain(pair, target):
    return joined(located(pair[0].mesh), target)


def test_the_command_maps_littered_files_by_their_own_vertices(pair, tmp_path):
    (first, _), (second, _) = pair
    (tmp_path / "a.obj").write_bytes(obj(first.vertices, first.faces.tolist()))
    (tmp_path / "b.ply").write_bytes(ply(second.vertices, second.faces.tolist()))
    result = orrery("match", tmp_path / "a.obj", tmp_path / "b.ply", "-o", tmp_path / "map.csv", "--json")
    table, told = pd.read_csv(tmp_path / "map.csv"), json.loads(result.stdout)
    assert list(table) == ["vertex", "match", "confidence"]
    assert table["vertex"].tolist() == list(range(len(first.vertices)))
    assert errors(*pair, table["match"]).mean() < 0.02
    assert table["confidence"].between(0, 1).all() and table["confidence"].mean() > 0.7
    assert table["confidence"][-48:].mean() < table["confidence"].mean() - 0.1  # the loose pieces
    assert table["match"].max() < len(second.vertices) - 48
    assert (told["vertices"], told["warning"]) == (len(table), None)


def test_units_axes_numbering_and_winding_leave_the_map_as_it_was(pair, target, plain):
    mesh, random = pair[0].mesh, RandomState(1)
    turn = random_rotation(random)
    other, numbers = renumbered(
        Mesh((1000 * mesh.vertices @ turn.T + 500).astype(np.float32), mesh.faces[:, ::-1]), random
    )
    again = joined(located(other), target)
    assert (pair[1].origins[again.match[numbers]] == pair[1].origins[plain.match]).mean() > 0.97
    assert errors(*pair, again.match[numbers]).mean() == pytest.approx(errors(*pair, plain.match).mean(), abs=1e-4)
    assert again.rotations[0] @ turn == pytest.approx(plain.rotations[0], abs=0.01)
    assert plain.rotations[1] == pytest.approx(np.eye(3), abs=0.25)  # it was walking upright


def test_a_process_that_is_held_to_one_thread_matches_in_one(monkeypatch):
    threads = set()
    monkeypatch.setattr("torch.get_num_threads", lambda: 1)
    monkeypatch.setattr("engine.meshes.matching.maps.locate", lambda *given: threads.add(get_ident()) or locate(*given))
    map_meshes(sphere(300), sphere(200))
    assert len(threads) == 1


def test_a_mesh_maps_to_itself_exactly(pair, target):
    vertices, kept = pair[1].mesh.vertices, target.eligible
    assert vertices[joined(target, target).match[kept]] == pytest.approx(vertices[kept], abs=1e-5)


@pytest.mark.parametrize("pose", ["hands on hips", "sitting"])
def test_limbs_that_touch_and_fuse_are_matched(pose, pair, target):
    fused = voxelised(posed(person(8), FAR_POSES[pose]), 3000, RandomState(0))
    assert errors(fused, pair[1], joined(located(fused.mesh), target).match).mean() < 0.04


def test_a_large_scan_is_matched_between_the_vertices_of_its_coarse_copy(monkeypatch):
    monkeypatch.setattr(cleaning, "MOST_VERTICES", 4000)
    monkeypatch.setattr(cleaning, "COARSE_SPACING", 0.025)
    first, second = (resampled(load_set("bodies").meshes[number], 6500, RandomState(0)) for number in (81, 95))
    found = map_meshes(first.mesh, second.mesh)
    assert errors(first, second, found.match).mean() < 0.02
    assert len(set(found.match)) > len(cleaning.cleaned(second.mesh).origins)


def test_a_shape_that_is_no_body_gets_a_warning_and_a_map(tmp_path):
    ball, triangle = sphere(300), Mesh(np.eye(3), np.array([[0, 1, 2]]))
    two = Mesh(np.vstack([ball.vertices, ball.vertices + 5]), np.vstack([ball.faces, ball.faces + 300]))
    for name, mesh in (("a.ply", two), ("b.ply", triangle)):
        (tmp_path / name).write_bytes(ply(mesh.vertices, mesh.faces.tolist()))
    with pytest.warns(UserWarning, match="first mesh does not look like.*in pieces.*50%.*second mesh does not"):
        table = engine.match(tmp_path / "a.ply", tmp_path / "b.ply")
    assert len(table) == 600 and table["match"].between(0, 2).all() and table["confidence"].mean() < 0.2
    result = orrery("match", tmp_path / "b.ply", tmp_path / "b.ply")
    assert result.returncode == 0 and result.stderr.startswith("Warning: The first mesh")
    assert len(pd.read_csv(io.StringIO(result.stdout))) == 3


def test_a_mesh_run_matches_its_own_kind_of_shape(tmp_path):
    (folder := tmp_path / "blobs").mkdir()
    for number, blob in enumerate(blobs()):
        (folder / f"{number}.ply").write_bytes(ply(blob.vertices, blob.faces.tolist()))
    run = engine.correspond(folder, "mix-ad", epochs=1, layers=1, hidden=8)
    result = orrery("match", folder / "8.ply", folder / "8.ply", "--run", run.run_id, "--json")
    told = json.loads(result.stdout)
    assert told["run_id"] == run.run_id
    assert [row["match"] for row in told["map"]] == list(range(60))


def test_bad_requests_are_refused_by_name(tmp_path, monkeypatch):
    (path := tmp_path / "a.ply").write_bytes(content := ply(sphere(20).vertices, sphere(20).faces.tolist()))
    for arguments, cause in [
        ((path, tmp_path / "absent.ply"), "absent.ply"),
        ((path, path, "-o", path), "is one of the meshes"),
        ((path, path, "--run", "nothing"), "nothing"),
    ]:
        result = orrery("match", *arguments)
        assert result.returncode == 2 and cause in result.stderr
    assert path.read_bytes() == content
    monkeypatch.setenv("ORRERY_PUBLIC", "1")
    with pytest.raises(engine.OrreryError, match="reads no path"):
        engine.match(path, path)


def test_the_layers_of_a_channel_are_given_for_the_files_vertices():
    mesh = example_pair()[0]
    layers = surface_layers(mesh, 3)
    assert {part.shape for part in layers} == {(len(shipped_matcher().network.layers) + 1, len(mesh.vertices))}
    assert not layers.transport[0].any() and 0 < np.abs(layers.transport[1:]).max() <= 1
    first, second = mesh.edges
    before, after = layers.entering[1], layers.entering[1] + layers.diffusion[1]
    assert np.square(after[first] - after[second]).sum() < np.square(before[first] - before[second]).sum()
    with pytest.raises(engine.OrreryError, match="no channel"):
        surface_layers(mesh, shipped_channels())


def test_the_shipped_matcher_is_small_and_has_its_recipes_size():
    network, recipe = shipped_matcher().network, RECIPES["shipped"]
    assert shipped_path().stat().st_size < 5e6
    assert (shipped_channels(), len(network.layers)) == (recipe.hidden, recipe.layers)


def test_training_lowers_the_loss_and_its_file_opens_again(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.meshes.matching.training.EPOCH_STEPS", 15)
    monkeypatch.setattr("engine.meshes.matching.training.WARM_UP_STEPS", 1)
    monkeypatch.setattr("engine.meshes.matching.training.TURNS", 50)
    pool, losses = {name: torch.from_numpy(part)[None] for name, part in example(0).items()}, []
    matcher = train_matcher(pool, Sizes(1, 16, 1, 30, 1), lambda _, loss, __: losses.append(loss))
    assert losses[1] < losses[0] - 1
    with (tmp_path / "matcher.npz").open("wb") as file:
        save_matcher(matcher, file)
    asked = np.eye(3), np.arange(60)
    before, after = (
        one.scorer(blobs(1)[0].standardised())(*asked) for one in (matcher, read_matcher(tmp_path / "matcher.npz"))
    )
    torch.testing.assert_close(after, before, atol=0.1, rtol=0)


def test_training_that_was_stopped_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    def stop(step, *_):
        if step == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr("engine.training.resuming.SAVE_EVERY_SECONDS", 0)
    monkeypatch.setattr("engine.meshes.matching.training.EPOCH_STEPS", 2)
    monkeypatch.setattr("engine.meshes.matching.training.TURNS", 50)
    pool = {name: torch.from_numpy(part)[None] for name, part in example(0).items()}
    recipe, checkpoint, steps = Sizes(1, 16, 1, 5, 1), tmp_path / "checkpoint.pt", []
    whole = train_matcher(pool, recipe, lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        train_matcher(pool, recipe, stop, resumption_in(checkpoint, recipe))
    resumed = train_matcher(pool, recipe, lambda step, *_: steps.append(step), resumption_in(checkpoint, recipe))
    assert steps == [4, 5]
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), atol=1e-6, rtol=0)
    with pytest.raises(engine.OrreryError, match="no checkpoint of this recipe"):
        resumption_in(checkpoint, recipe._replace(steps=6))


@pytest.mark.parametrize("shape", [(12, 20), (20, 12)])
def test_muon_takes_the_steps_of_pytorchs_own(shape):
    torch.manual_seed(0)
    ours = torch.randn(shape)
    start, theirs = ours.clone(), ours.clone()
    vector, by_adam = torch.ones(3), torch.ones(3)
    optimizers = (
        Muon([ours], [vector], 0.01, 0.5),
        torch.optim.Adam([by_adam], 0.01),
        torch.optim.Muon([theirs], 0.01, 0.5, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(4):
        ours.grad = theirs.grad = torch.randn(shape)
        vector.grad = by_adam.grad = torch.randn(3)
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()  # bfloat16's rounding
    torch.testing.assert_close(vector, by_adam)
