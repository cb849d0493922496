"""Train a run away from the store, perhaps on another machine, and store it once it has ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from engine.errors import describe
from engine.models.lookup import Shipment, receive
from engine.runs import facts
from engine.runs.pending import arriving
from engine.runs.preparing import prepare
from engine.runs.store import Store, new_run_id
from engine.tasks.arrays import write_arrays
from engine.tasks.job import Job, RunWriter
from engine.training.config import RunConfig
from engine.training.devices import choose_device
from engine.training.groups import Member, in_groups
from engine.training.loop import OnEpoch
from engine.training.records import Epoch, Status
from engine.training.turns import Turns


@dataclass
class Outcome:
    status: Status
    reason: str | None = None
    history: list[Epoch] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Mapping[str, np.ndarray]] = field(default_factory=dict)


def train_detached(
    config: RunConfig,
    data: Any = None,
    code: Shipment | None = None,
    seconds: float | None = None,
    on_epoch: OnEpoch | None = None,
) -> Outcome:
    """A fault is an outcome too. Only the best epoch is kept.

    `code` is the model's, if it was shipped. After `seconds`, the run stops at the end of its epoch,
    unless `on_epoch` decides that.
    """
    return train_together([config], {config: data}, code, seconds, on_epoch)[config]


def train_together(
    configs: Sequence[RunConfig],
    data: Mapping[RunConfig, Any] | None = None,
    code: Shipment | None = None,
    seconds: float | None = None,
    on_epoch: OnEpoch | None = None,
) -> dict[RunConfig, Outcome]:
    """A worker's job: some runs of one model, each with its own outcome. On a card they train at once."""
    outcomes, members = dict[RunConfig, Outcome](), dict[RunConfig, Member[Outcome]]()
    for config in configs:
        try:
            if code:
                receive(code, config)
            job = prepare(config, data=(data or {}).get(config))
            turns = partial(_turns, config, job, seconds, on_epoch)
            members[config] = Member(turns, job.planned_bytes, choose_device(config["device"]))
        except Exception as error:
            outcomes[config] = Outcome("failed", describe(error))
    ends = in_groups(list(members.values()))
    for config, end in zip(members, ends, strict=True):
        outcomes[config] = Outcome("failed", describe(end)) if isinstance(end, Exception) else end
    return {config: outcomes[config] for config in configs}


def _turns(config: RunConfig, job: Job, seconds: float | None, on_epoch: OnEpoch | None) -> Turns[Outcome]:
    outcome = Outcome("failed", facts={"provenance": facts.provenance(config, job.checksum)})
    writer = RunWriter(outcome.facts.update, outcome.files.__setitem__, wants_snapshots=False)
    result = yield from job.turns(on_epoch or _until(seconds), writer)
    if result.interrupted:  # only in the caller's own process, since a worker ignores Ctrl-C
        raise KeyboardInterrupt
    outcome.status, outcome.reason, outcome.history = result.status, facts.reason(config, result), result.history
    outcome.facts |= facts.scores(result)
    if result.recording:
        outcome.facts["provenance"]["cuda_graph"] = result.recording
    return outcome


def _until(seconds: float | None) -> OnEpoch:
    """The clock starts after the first epoch, which may wait for the kernels."""
    spent = 0.0

    def is_over(epoch: Epoch) -> bool:
        nonlocal spent
        spent += epoch.seconds if epoch.epoch > 1 else 0
        return seconds is not None and spent >= seconds

    return is_over


def store_outcome(store: Store, config: RunConfig, outcome: Outcome) -> str:
    """The files come first, so that the store never lists a run without them."""
    with arriving(store, [run_id := new_run_id()]):
        for name, arrays in outcome.files.items():
            write_arrays(run_id, name, arrays)
        store.add(run_id, config, outcome.status, reason=outcome.reason, history=outcome.history, **outcome.facts)
    return run_id
