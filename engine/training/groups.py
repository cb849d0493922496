"""Which runs train together: as many as the device has room for."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import torch

from engine.errors import describe
from engine.training.ahead import MOST_BYTES
from engine.training.devices import free_gpu_memory
from engine.training.loop import training_on
from engine.training.memory import free_memory
from engine.training.turns import Turns, alone, runs_at_once, together

T = TypeVar("T")
SHARE = 0.4  # of the free memory. A recorded run holds its graph's pool beside what its first epochs took


class Member(NamedTuple, Generic[T]):
    start: Callable[[], Turns[T]]  # from its first epoch, whenever it is called
    planned_bytes: float
    device: torch.device


def in_groups(members: Sequence[Member[T]]) -> Iterator[T | Exception]:
    """Each one's result or error, in order. A group trains only once its first result is asked for."""
    while members:
        size = _fitting(members)
        group, members = members[:size], members[size:]
        ends = _together(group) if size > 1 else {}
        for number, member in enumerate(group):  # one that failed may have lacked room, so it tries again alone
            yield ends[number] if number in ends else _alone(member)


def _fitting(members: Sequence[Member[T]]) -> int:
    device = members[0].device
    if (most := min(runs_at_once(device.type == "cuda"), len(members))) == 1:
        return 1
    room = SHARE * free_memory(device)
    for count, member in enumerate(members[:most]):
        room -= member.planned_bytes + MOST_BYTES * (device.type == "cuda")
        if room < 0 or member.device != device:
            return max(count, 1)
    return most


def _together(group: Sequence[Member[T]]) -> dict[int, T]:
    """The results of those that did not fail, by their places."""
    try:
        with training_on(device := group[0].device):
            return together([member.start() for member in group], device)
    except Exception as error:  # no run's own
        _warn(describe(error))
        return {}
    finally:
        free_gpu_memory()  # what one stream has cached is of no use to another


@cache
def _warn(cause: str) -> None:
    logging.getLogger("orrery").warning("Warning: runs cannot train together here, so they train in turn. %s", cause)


def _alone(member: Member[T]) -> T | Exception:
    try:
        with training_on(member.device):
            return alone(member.start())
    except Exception as error:
        return error
    finally:
        if member.device.type == "cuda":
            free_gpu_memory()  # its CUDA graph's pool, which the next run's plan would count as taken
