"""Every model and layer of version 0.3.0 gives what it gave then.

released-0.3.0.zip has a store with a run of each form of each model, and of the user's model in its net.py. Beside it
are each run's logits, its measures and its losses after two more epochs, and each layer's weights and output.
"""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import torch

import engine
from engine.api.views.depth import open_forward_pass
from engine.models.registry import MODELS

RELEASED = Path(__file__).with_name("released-0.3.0.zip")
TOLD = json.loads(ZipFile(RELEASED).read("told.json"))
every_run = pytest.mark.parametrize("run_id", TOLD["runs"], ids=[told["case"] for told in TOLD["runs"].values()])


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    shutil.unpack_archive(RELEASED, folder := tmp_path_factory.mktemp("released"))
    return folder


@pytest.fixture(scope="module")
def outputs(unpacked):
    with np.load(unpacked / "outputs.npz") as arrays:
        return dict(arrays)


@pytest.fixture
def run(run_id, unpacked, monkeypatch):
    monkeypatch.setenv("ORRERY_HOME", str(unpacked / "home"))
    return engine.get_run(run_id)


@pytest.fixture
def code(run, unpacked):
    return None if run.config["model"] in MODELS else f"{unpacked}/net.py:Net"


def assert_same(found, then):
    """Another processor rounds otherwise."""
    np.testing.assert_allclose(np.asarray(found, dtype=float), np.asarray(then, dtype=float), rtol=1e-4, atol=1e-5)


@every_run
def test_a_run_gives_its_logits_and_its_states(run, code, outputs):
    replay, data = engine.replay(run.run_id), engine.load_dataset("karate")
    assert_same(replay.logits, outputs[f"{run.run_id}/logits"])
    assert_same(replay.states[2], outputs[f"{run.run_id}/middle"])
    with torch.no_grad():
        assert_same(engine.load_model(run.run_id, model=code)(data.x, data.edge_index), replay.logits)
    assert len(engine.examine_run(run.run_id, epoch=0).layers) == 4


@every_run
def test_the_probe_measures_what_it_did(run):
    forward_pass, then = open_forward_pass(run), TOLD["runs"][run.run_id]
    assert_same(forward_pass.edgeless_spreads(), then["edgeless_spreads"])
    assert_same(forward_pass.sensitivity(), then["sensitivity"])
    if run.config.get("cn_source") != "picked":  # whose own labels were not in that loss
        assert_same(forward_pass.gradient_norms(), then["gradient_norms"])


@every_run
def test_a_run_resumes_from_its_last_epoch(run, code):
    resumed = engine.resume(run.run_id, more=2, model=code)
    assert resumed.provenance["after_epoch"] == 3
    losses = [(epoch.train_loss, epoch.val_loss) for epoch in engine.get_history(resumed.run_id)]
    assert_same(losses, TOLD["runs"][run.run_id]["losses"])


@every_run
def test_its_seed_still_gives_that_run(run, code):
    settings = {name: value for name, value in run.config.items() if name != "source"}
    again = engine.train(**settings | {"model": code or settings["model"]})
    losses = [(epoch.train_loss, epoch.val_loss) for epoch in engine.get_history(again.run_id)]
    assert_same(losses, TOLD["runs"][run.run_id]["losses"][:3])


@pytest.mark.parametrize("number", range(len(TOLD["layers"])), ids=[name for name, _ in TOLD["layers"]])
def test_a_layer_takes_its_state_dict_and_gives_its_output(number, outputs):
    (name, keywords), prefix = TOLD["layers"][number], f"layers/{number}/state/"
    layer = getattr(engine.nn, name)(4, **keywords).eval()
    layer.load_state_dict(
        {key.removeprefix(prefix): torch.from_numpy(x) for key, x in outputs.items() if prefix in key}
    )
    with torch.no_grad():
        found = layer(torch.from_numpy(outputs["layers/x"]), engine.load_dataset("karate").edge_index)
    assert_same(found[0] if isinstance(found, tuple) else found, outputs[f"layers/{number}/output"])
