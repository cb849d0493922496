"""From a configuration to a job, by its task."""

from typing import Any

from engine.data.files import Progress
from engine.runs.task_registry import training_task_of
from engine.tasks.job import Job
from engine.training.config import RunConfig
from engine.training.devices import choose_device


def prepare(config: RunConfig, progress: Progress | None = None, data: Any = None) -> Job:
    """The task loads the data, unless it is given."""
    choose_device(config["device"])  # before any download
    task = training_task_of(config)
    return task.prepare(config, task.load(config, progress) if data is None else data)
