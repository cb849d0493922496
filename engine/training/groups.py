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
        size = fitting(members)
        group, members = members[:size], members[size:]
        if size == 1:
            yield _alone(group[0])
            continue
        ends = _together(group)
        for member, end in zip(group, ends, strict=True):
            if isinstance(end, Exception):  # it may have lacked room, so it tries again alone
                end = _alone(member)
                if not isinstance(end, Exception) and all(isinstance(each, Exception) for each in ends):
                    _warn(str(ends[0]))
            yield end


def fitting(members: Sequence[Member[T]]) -> int:
    """How many are in the first group."""
    device = members[0].device
    if (most := min(runs_at_once(device.type == "cuda"), len(members))) == 1:
        return 1
    room = SHARE * free_memory(device)
    for count, member in enumerate(members[:most]):
        room -= member.planned_bytes + MOST_BYTES * (device.type == "cuda")
        if room < 0 or member.device != device:
            return max(count, 1)
    return most


def _together(group: Sequence[Member[T]]) -> list[T | Exception]:
    try:
        with training_on(device := group[0].device):
            ends = together([member.start() for member in group], device)
        return [ends[number] for number in range(len(group))]
    except Exception as error:  # no run's own
        return [Exception(describe(error))] * len(group)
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
