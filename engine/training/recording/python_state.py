"""All that a model's Python code can remember from one epoch to the next. A replay runs none of that code."""

import io
import logging
import pickle
import random
import sys
import zlib
from array import array
from collections import deque
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from operator import is_
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

MOST_VALUES = 200_000

# The globals and classes of these hold nothing that changes what an epoch does. Their objects are still compared.
LIBRARIES = sys.stdlib_module_names | {"engine", "numpy", "scipy", "torch", "torch_geometric", "triton"}

_PLAIN = (type(None), bool, int, str, bytes, range, Enum, torch.dtype, torch.device)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_IGNORED = (io.IOBase, logging.Logger, logging.Handler)  # a use of these is a side effect, which is watched for


def package_of(module: object) -> str:
    return str(module).partition(".")[0]


class _Held(NamedTuple):
    """A tensor, whose values a replay keeps up to date."""

    form: tuple[Any, ...]
    storage: torch.UntypedStorage | None


class _Found(NamedTuple):
    name: str  # of the nearest attribute or variable
    value: Any
    is_exposed: bool  # whether code from outside the libraries holds it, and so might change it between epochs


class PythonState:
    """A snapshot of what can be reached from a model: attributes, classes, closures, and the globals that they name.

    It keeps all of that alive, as a CUDA graph needs of the tensors that it reads.
    """

    def __init__(self, model: nn.Module) -> None:
        self.obstacle: str | None = None  # why the snapshot is incomplete
        self._values: list[tuple[str, Any]] = []
        self._contents: list[tuple[Any, list[Any]]] = []  # each container, with what it held
        self._exposed: list[tuple[Any, list[Any]]] = []
        self._globals: list[tuple[dict[str, Any], str, Any]] = []
        self._seen: dict[int, Any] = {}
        queue = deque([_Found("the model", model, False)])
        while queue and not self.obstacle:
            name, value, _ = found = queue.popleft()
            if isinstance(value, _PLAIN):
                self._values.append((name, value))
            elif isinstance(value, float | complex | np.generic):
                self._values.append((name, repr(value)))
            else:
                self._values.append((name, self._summary(name, value)))
                if id(value) not in self._seen:
                    self._seen[id(value)] = value
                    queue.extend(self._parts(found))
            if len(self._values) + len(queue) > MOST_VALUES:
                self.obstacle = "its code holds too many Python objects to compare"

    def change_since(self, earlier: "PythonState", read: Container[object] = ()) -> str | None:
        """The name of something that differs.

        A tensor may have given way to a new one of the same form, unless its storage is among those that are `read`.
        """
        old = {x.storage for _, x in earlier._values if isinstance(x, _Held)}
        for (name, now), (_, before) in zip(self._values, earlier._values, strict=False):
            if isinstance(now, _Held) and isinstance(before, _Held):
                is_replaced = now.storage is not before.storage
                if now.form != before.form or (is_replaced and (now.storage in old or before.storage in read)):
                    return name
            elif type(now) is not type(before) or now != before:
                return name
        return None if len(self._values) == len(earlier._values) else "the model"

    def is_intact(self) -> bool:
        """A quick test that nobody, such as a callback, has since assigned to what the model's own code reads."""
        return all(space.get(name) is value for space, name, value in self._globals) and all(
            len(now := _contents(container)) == len(held) and all(map(is_, now, held))
            for container, held in self._exposed
        )

    def restore(self) -> None:
        """Put back what each container and global held."""
        for space, name, value in self._globals:
            if space.get(name) is not value and isinstance(space, dict):  # a class's is read-only
                space[name] = value
        for container, held in self._contents:
            if len(now := _contents(container)) != len(held) or not all(map(is_, now, held)):
                _refill(container, held)

    def _summary(self, name: str, value: Any) -> Any:
        """What there is to compare besides its parts."""
        if isinstance(value, Tensor):
            if nn.parameter.is_lazy(value) or value.layout != torch.strided:
                return id(value)
            return _Held((value.shape, value.dtype, value.is_leaf and value.requires_grad), value.untyped_storage())
        if isinstance(value, np.ndarray | bytearray | array):
            return zlib.crc32(bytes(value) if isinstance(value, bytearray) else value.tobytes())
        if isinstance(value, _GENERATORS) and not isinstance(value, random.SystemRandom):
            return pickle.dumps(value)
        if isinstance(value, torch.Generator):
            return value.get_state().tolist()
        if isinstance(value, torch.jit.ScriptModule) or "_orig_mod" in getattr(value, "__dict__", ()):
            self.obstacle = "it is compiled, which hides its state"
        elif isinstance(value, Iterator) and not isinstance(value, _IGNORED):
            self.obstacle = f"{name} is an iterator, which hides its state"
        if isinstance(value, FunctionType):
            return value.__code__
        if isinstance(value, dict | list | tuple | set | frozenset | deque):
            return len(value)
        is_opaque = not hasattr(value, "__dict__") and type(value).__module__ in ("datetime", "decimal", "fractions")
        return repr(value) if is_opaque else value if isinstance(value, type | ModuleType) else type(value)

    def _parts(self, found: _Found) -> Iterator[_Found]:
        name, value, is_exposed = found
        kind = type(value)
        if isinstance(value, dict | list | set | deque | CellType):
            self._contents.append(entry := (value, _contents(value)))
            self._exposed += [entry] * is_exposed
        if isinstance(value, dict):
            for key, each in list(dict.items(value)):
                yield _Found(key if isinstance(key, str) else name, key, is_exposed)
                yield _Found(key if isinstance(key, str) else name, each, is_exposed)
        elif isinstance(value, list | tuple | set | frozenset | deque | CellType):
            yield from (_Found(name, each, is_exposed) for each in _contents(value))
        if isinstance(value, FunctionType):
            yield from self._read_by(value)
        elif isinstance(value, type | ModuleType):
            if package_of(value.__module__ if isinstance(value, type) else value.__name__) not in LIBRARIES:
                space: Any = vars(value)
                names = [key for key in space if not key.startswith("__") or isinstance(space[key], FunctionType)]
                yield from self._variables(space, names)
                yield from (_Found(name, base, True) for base in getattr(value, "__bases__", ()))
        elif not isinstance(value, _IGNORED) and package_of(kind.__module__) not in ("triton", "typing"):
            is_own = package_of(kind.__module__) not in LIBRARIES
            is_exposed = is_own or (is_exposed and not isinstance(value, nn.Module | Tensor))
            yield from (_Found(name, each, is_exposed) for each in _attributes(value))
            yield from [_Found(name, kind, True)] * is_own

    def _read_by(self, function: FunctionType) -> Iterator[_Found]:
        name, code = function.__name__, function.__code__
        if package_of(function.__globals__.get("__name__")) in LIBRARIES:
            yield _Found(name, getattr(function, "__wrapped__", None), False)
            return
        yield from (_Found(name, x, True) for x in (function.__defaults__, function.__kwdefaults__, vars(function)))
        yield from map(partial(_Found, is_exposed=True), code.co_freevars, function.__closure__ or ())
        yield from self._variables(function.__globals__, _names_in(code))

    def _variables(self, space: Any, names: Iterable[str]) -> Iterator[_Found]:
        for name in names:
            if name in space:
                self._globals.append((space, name, space[name]))
                yield _Found(name, space[name], True)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _attributes(value: Any) -> Iterator[Any]:
    if isinstance(value, MethodType):
        yield from (value.__self__, value.__func__)
        return
    if isinstance(space := getattr(value, "__dict__", None), dict):
        yield space
    if isinstance(value, partial | property | staticmethod | classmethod) or hasattr(type(value), "__slots__"):
        for slot in (slot for kind in type(value).__mro__ for slot in vars(kind).values()):
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):
                    yield slot.__get__(value)


def _contents(container: Any) -> list[Any]:
    if isinstance(container, CellType):
        with suppress(ValueError):
            return [container.cell_contents]
        return []
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _refill(container: Any, held: list[Any]) -> None:
    if isinstance(container, CellType):
        container.cell_contents = held[0] if held else None
        return
    container.clear()
    if isinstance(container, dict):
        container.update(dict(zip(held[: len(held) // 2], held[len(held) // 2 :], strict=True)))
    else:
        (container.update if isinstance(container, set) else container.extend)(held)
