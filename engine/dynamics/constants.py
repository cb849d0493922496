"""Tensors that nobody changes, so that what is derived from them is worked out once and needs no comparison."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from torch import Tensor

T = TypeVar("T")
_CACHE = "_derived"


def constant(tensor: Tensor) -> Tensor:
    """A view whose values the caller promises never to change. A copy of it is an ordinary tensor."""
    setattr(view := tensor.detach(), _CACHE, {})
    return view


def is_constant(tensor: Tensor) -> bool:
    return hasattr(tensor, _CACHE)


def derived(tensor: Tensor, key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gives, which a constant keeps for as long as it lives."""
    cache: dict[Hashable, T] = getattr(tensor, _CACHE, {})
    if key not in cache:
        cache[key] = make()
    return cache[key]
