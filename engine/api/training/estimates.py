"""How long runs will take, before any has been trained here."""

from collections.abc import Sequence

from engine.experiments.estimates import estimate_seconds
from engine.experiments.papers.records import shipped
from engine.runs.task_registry import training_task_of
from engine.training.config import RunConfig


def core_seconds(configs: Sequence[RunConfig]) -> float:
    """From the times of the shipped runs, which each had one core."""
    fixed = {config: training_task_of(config).core_seconds(config) for config in configs}
    known = ((config, record.seconds) for config, record in shipped().items())
    others = [config for config in configs if fixed[config] is None]
    return (estimate_seconds(others, known) or 0) + sum(fixed[config] or 0 for config in configs)
