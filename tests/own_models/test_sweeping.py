"""A user's own model in sweeps and searches, and what happens when its code changes."""

import json
import shutil

import pytest

import engine
from engine import OrreryError
from engine.api.training.own_models import named_models
from engine.api.training.sweeps import create_sweep, run_sweep
from engine.experiments.grid import make_grid
from engine.models.own import offered
from engine.models.own.source import Source
from engine.runs.detached import train_detached
from engine.tasks.nodes.config import NodeConfig
from tests.own_models.conftest import BROKEN, NET
from tests.processes import orrery

QUICK = ("--dataset", "karate", "--epochs", 3, "--json")
USES_HELPER = "from helper import Conv as GCNConv\n" + NET
HELPER = """
class Conv(MessagePassing):
    def __init__(self, in_channels, out_channels, bias=True):
        super().__init__()
        self.map = nn.Linear(in_channels, out_channels)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=self.map(x))

    def message(self, x_j):
        return x_j
"""


def swept(*flags):
    result = orrery("sweep", *QUICK, "--workers", 1, *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["runs"]


def test_a_sweep_mixes_models_survives_a_broken_one_and_reuses_only_unchanged_code(written):
    path = written(NET + BROKEN)
    flags = ("--model", f"{path}:Net,{path}:Broken,mlp", "--set", "sizes=[1,2],None")
    first = swept(*flags)
    assert [(run["config"].get("set.sizes"), run["status"]) for run in first] == [
        *((sizes, status) for status in ("finished", "failed") for sizes in ("[1, 2]", "None")),
        (None, "finished"),
    ]
    assert "in forward" in first[2]["reason"] and len(engine.replay(first[0]["run_id"]).states) == 3
    assert [run["run_id"] for run in swept(*flags)[:2]] == [run["run_id"] for run in first[:2]]
    written(NET.replace("self.scale *", "2 * self.scale *") + BROKEN)
    edited = swept(*flags)
    assert [new["run_id"] == old["run_id"] for new, old in zip(edited, first, strict=True)] == [False] * 4 + [True]


def test_an_edit_of_a_module_beside_the_file_counts_too(written):
    path, logits = written(USES_HELPER), []
    for code in (HELPER, HELPER.replace("x_j):\n        return x_j", "x_i):\n        return x_i")):
        written(code, "helper.py")
        logits.append(engine.replay(engine.train("karate", f"{path}:Net", epochs=1).run_id).logits)
    assert len({run.config["source"] for run in engine.list_runs()}) == 2 and not logits[0].allclose(logits[1])


def test_a_worker_without_the_files_trains_from_what_it_was_sent(written):
    path, helper = written(USES_HELPER), written(HELPER, "helper.py")
    here = engine.train("karate", f"{path}:Net", epochs=3)
    sent = offered.shipment(here.config)
    path.unlink(), helper.unlink(), offered.OFFERED.clear()
    assert "not offered here" in train_detached(here.config).reason
    assert [epoch[:-1] for epoch in train_detached(here.config, code=sent).history] == [
        epoch[:-1] for epoch in engine.get_history(here.run_id)
    ]


def test_a_stored_sweep_does_not_resume_with_other_code(written):
    grid = make_grid({"dataset": "karate", "model": named_models([f"{written()}:Net"])})
    sweep_id = create_sweep(grid.title, grid.configs, grid.varied)
    named_models([f"{written(NET + '# edited')}:Net"])
    with pytest.raises(OrreryError, match="has changed"):
        run_sweep(sweep_id)
    assert engine.list_runs() == []


def test_two_files_of_one_name_are_refused(written):
    models = f"{written()}:Net,{written(NET + '# other', 'old/net.py')}:Net"
    assert "Two different files" in orrery("sweep", *QUICK, "--model", models).stderr


def test_tuning_keeps_what_is_set_and_starts_from_the_models_own_width(written):
    reference = f"{written()}:Net"
    told = json.loads(orrery("tune", *QUICK, "--model", reference, "--set", "act=tanh", "--trials", 4).stdout)
    assert told["config"]["set.act"] == "tanh" and told["val_score"] >= told["untuned_score"]
    untuned = [engine.train("karate", reference, act="tanh", epochs=3, seed=seed).val_score for seed in range(3)]
    assert told["untuned_score"] == pytest.approx(sum(untuned) / 3, abs=1e-4)
    assert NodeConfig.resolve(told["config"]) == told["config"]


def test_two_projects_with_helpers_of_one_name_take_turns(written):
    references = []
    for folder, code in (("a", HELPER), ("b", HELPER.replace("return x_j", "return 0 * x_j"))):
        written(code, f"{folder}/helper.py")
        references.append(f"{written(USES_HELPER, f'{folder}/{folder}.py')}:Net")
    a, b = (NodeConfig.resolve({"dataset": "karate", "model": name, "epochs": 1}) for name in named_models(references))
    first, other, again = (train_detached(config).files["states"]["logits"] for config in (a, b, a))
    assert first.any() and not other.any() and (first == again).all()


WIDE = """
def Net(in_channels, out_channels):
    {inside}
    from torch_geometric.nn import GCN
    return GCN(in_channels, width.WIDTH, 2, out_channels)
"""
BESIDE_ITS_FOLDER = (
    "import sys, pathlib\nsys.path.append(str(pathlib.Path(__file__).parents[1] / 'shared'))\nimport width"
)


@pytest.mark.parametrize(
    ("reference", "top", "inside", "helper"),
    [
        ("nets/net.py", "", "import width", "nets/width.py"),
        ("nets/net.py", BESIDE_ITS_FOLDER, "", "shared/width.py"),
        ("nets/net.py", "from nets import width", "", "nets/width.py"),
        ("nets.net", "", "from . import width", "nets/width.py"),
        ("nets.net", "import width", "", "width.py"),
    ],
)
def test_a_helper_is_hashed_reloaded_and_shipped_wherever_it_lies(written, monkeypatch, reference, top, inside, helper):
    root, runs = written(top + WIDE.format(inside=inside), "nets/net.py").parents[1], []
    monkeypatch.chdir(root)
    for width in (3, 5):
        written(f"WIDTH = {width}", helper)
        runs.append(engine.train("karate", f"{reference}:Net", epochs=1))
        assert engine.replay(runs[-1].run_id).states[1].shape[1] == width
    assert runs[0].config != runs[1].config
    sent = offered.shipment(runs[1].config)
    monkeypatch.chdir(root.parent)
    shutil.rmtree(root), offered.OFFERED.clear(), Source().activate()
    assert train_detached(runs[1].config, code=sent).files["states"]["state/1"].shape[1] == 5


def test_a_script_that_parses_flags_does_not_see_ours(written):
    flags = "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--epochs', default=7)\n"
    path = written(flags + "args = parser.parse_args()" + NET.replace("scale=1.0", "scale=args.epochs"))
    assert json.loads(orrery("train", *QUICK, "--model", f"{path}:Net").stdout)["config"]["set.scale"] == 7


def test_a_search_goes_on_past_widths_that_the_model_cannot_take(written):
    picky = NET.replace("super().__init__()", "super().__init__(); assert hidden_channels == 12")
    told = json.loads(orrery("tune", *QUICK, "--model", f"{written(picky)}:Net", "--trials", 5, "--seeds", 1).stdout)
    assert told["config"]["hidden"] == 12 and told["failed_trials"] > 0
