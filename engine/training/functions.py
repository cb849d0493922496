"""A loss or an optimiser that is given from Python. Importing this loads no numerical library.

A run stores only text, `python:NAME@DIGEST`. The function stays in the process that was given it.
"""

import dis
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from engine.errors import OrreryError
from engine.models.digests import files_digest, object_digest
from engine.options import Option, Settings, Value

FUNCTION_SETTINGS = ("loss", "optimizer")

_TEXT = re.compile(r"python:(\w{1,100})@[0-9a-f]{16}")
_GIVEN: dict[str, Callable[..., Any]] = {}


class FunctionOption(Option):
    """One of its choices, or a function."""

    def parse(self, raw: object) -> Value:
        if callable(raw):
            _GIVEN[text := _text_of(raw)] = raw
            return text
        return str(raw) if is_function(raw) else super().parse(raw)


def is_function(value: object) -> bool:
    """Whether a setting's value stands for a function."""
    return isinstance(value, str) and bool(_TEXT.fullmatch(value))


def functions_in(settings: Settings) -> list[str]:
    """The settings that are functions. Such a run has no shell command, and trains only where they were given."""
    return [name for name in FUNCTION_SETTINGS if is_function(settings.get(name))]


def function_of(settings: Settings, name: str) -> Callable[..., Any]:
    """This only looks the text up. It never imports anything."""
    if (text := settings[name]) not in _GIVEN:
        raise OrreryError(
            f"This run's {name} is the Python function {_name_in(text)}, which is not stored with it. "
            f"Pass the function itself from Python, as {name}=."
        )
    return _GIVEN[text]


def require_functions(settings: Settings, **given: Callable[..., Any] | None) -> None:
    """Before a stored run trains again: its functions, given now or earlier, must be as they were."""
    for name, function in given.items():
        if function is not None and name not in functions_in(settings):
            raise OrreryError(f"This run was not trained with a function as its {name}, so it cannot go on with one.")
    for name in functions_in(settings):
        function = function_of(settings, name) if given.get(name) is None else given[name]
        if not callable(function) or _text_of(function) != settings[name]:
            raise OrreryError(
                f"This {name} is not the {_name_in(settings[name])} that the run began with: its code, or a value "
                "that it reads, is different. Pass it as it was, or train afresh."
            )
        _GIVEN[settings[name]] = function


def _name_in(text: str) -> str:
    return text.removeprefix("python:").partition("@")[0]


def _text_of(function: Callable[..., Any]) -> str:
    named = function.func if isinstance(function, partial) else function
    name = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__))[:100] or "function"
    parts = _contents(function, getattr(named, "__module__", None), {})
    return f"python:{name}@{files_digest((str(place), part) for place, part in enumerate(parts))}"


def _contents(value: Any, home: str | None, seen: dict[int, Any]) -> Iterator[bytes]:
    """Its code, and the values that it reads, such as a tensor of class weights. Other modules' code is only named."""
    if isinstance(value, str | bytes | int | float | ModuleType | None):
        yield (value.__name__ if isinstance(value, ModuleType) else repr(value)).encode()
    elif (hasattr(value, "tobytes") or hasattr(value, "numpy")) and not isinstance(value, type):  # a tensor or an array
        yield _array_bytes(value)
    elif id(value) not in seen:
        seen[id(value)] = value  # which keeps its id from being used again
        if isinstance(value, type | FunctionType):
            is_home = value.__module__ == home
            yield (object_digest(value) if is_home else f"{value.__module__}.{value.__qualname__}").encode()
        else:
            yield str(getattr(value, "__qualname__", "")).encode()
        for part in _parts(value, home):
            yield from _contents(part, home, seen)


def _parts(value: Any, home: str | None) -> list[Any]:
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType | type) and value.__module__ != home:
        return []
    if isinstance(value, FunctionType):
        return [value.__defaults__, value.__kwdefaults__, *_variables(value)]
    if isinstance(value, type):
        return [member for member in vars(value).values() if isinstance(member, FunctionType)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return list(value) if isinstance(value, list | tuple) else [type(value), getattr(value, "__dict__", None)]


def _variables(function: FunctionType) -> Iterator[Any]:
    for code in (codes := [function.__code__]):  # which grows by the functions and comprehensions within
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        yield from (function.__globals__.get(x.argval) for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL")
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # its variable has no value yet
            yield cell.cell_contents


def _array_bytes(array: Any) -> bytes:
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        if "sparse" in str(array.layout):
            array = array.to_sparse_coo().coalesce()
            return _array_bytes(array.indices()) + _array_bytes(array.values())
        array = (array.double() if array.element_size() < 4 else array).numpy()  # NumPy has no bfloat16
    return repr(getattr(array, "shape", ())).encode() + bytes(array.tobytes())
