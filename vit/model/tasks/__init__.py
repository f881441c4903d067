"""The task types. To add one, subclass `TaskType` in a new module and list an instance in `TASKS`."""

import numpy as np

from vit.errors import VitError
from vit.model.tasks.base import TaskType as TaskType
from vit.model.tasks.multi_label import MultiLabel
from vit.model.tasks.single_label import SingleLabel

SINGLE_LABEL, MULTI_LABEL = SingleLabel(), MultiLabel()
TASKS: dict[str, TaskType] = {task.name: task for task in (SINGLE_LABEL, MULTI_LABEL)}


def get_task(name: object) -> TaskType:
    if not isinstance(name, str) or name not in TASKS:
        raise VitError(f"task must be one of {', '.join(TASKS)}, got {name!r:.40}")
    return TASKS[name]


def select_task(multi_label: object) -> TaskType:
    """Return the task type for the value of a public `multi_label` argument or stored key."""
    if not isinstance(multi_label, bool):
        raise VitError(f"multi_label must be true or false, got {multi_label!r:.40}")
    return MULTI_LABEL if multi_label else SINGLE_LABEL


def infer_task(labels: np.ndarray) -> TaskType:
    """Return the first of `TASKS` that encodes its targets like `labels`."""
    return next(task for task in TASKS.values() if task.matches_encoding(labels))


def dump_task(task: TaskType) -> dict[str, object]:
    """Return the stored keys that identify `task`: a boolean for classification, and the name for any other type."""
    return {"multi_label": task == MULTI_LABEL} if task in (SINGLE_LABEL, MULTI_LABEL) else {"task": task.name}


def pop_task(settings: dict[str, object]) -> TaskType:
    """Remove the keys of `dump_task` from `settings`, and return their task type. The default is single-label."""
    return get_task(settings.pop("task")) if "task" in settings else select_task(settings.pop("multi_label", False))
