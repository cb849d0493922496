"""What a run of dense correspondence stores: its best weights, and its matches on the test meshes."""

import torch

from engine.errors import OrreryError
from engine.models.matching import Matcher
from engine.runs.arrays import read_arrays, weights_in, weights_of, write_arrays
from engine.runs.run import Run
from engine.training.match_scores import Matches


def save_matches(run_id: str, network: Matcher, matches: Matches) -> None:
    write_arrays(run_id, "checkpoint", weights_of(network))
    write_arrays(run_id, "matches", matches._asdict())


def load_matches(run: Run) -> Matches:
    if not run.scores:
        raise OrreryError(f"Run {run.run_id} has no matches: its status is {run.status}. {run.reason or ''}".strip())
    return Matches(**read_arrays(run.run_id, "matches"))


def restore_matcher(run: Run, vertices: int) -> Matcher:
    with torch.random.fork_rng(devices=[]):
        network = Matcher(run.config, vertices, torch.device("cpu"))
    network.load_state_dict(weights_in(read_arrays(run.run_id, "checkpoint")))
    return network
