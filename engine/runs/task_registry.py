"""The tasks, by the kind that the store holds. Importing this loads no numerical library."""

from engine.meshes.correspondence.task import Correspondence
from engine.migrations.settings import migrated
from engine.options import Settings
from engine.tasks.captured.task import Captured
from engine.tasks.captured.watched import Watched
from engine.tasks.nodes.task import NodeClassification
from engine.tasks.task import Task, TrainingTask
from engine.training.config import RunConfig

TASKS: dict[str, Task] = {
    task.config_type.kind: task
    for task in (
        NodeClassification(),
        Correspondence(),
        Captured(),
        Watched(),
    )
}


def task_of(config: RunConfig) -> Task:
    return TASKS[config.kind]


def training_task_of(config: RunConfig) -> TrainingTask:
    task = task_of(config)
    assert isinstance(task, TrainingTask), "only a run that Orrery trains is queued or swept"
    return task


def restore_config(kind: str, stored: Settings) -> RunConfig:
    """From stored settings of any version."""
    return TASKS[kind].config_type.restore(migrated(kind, stored))
