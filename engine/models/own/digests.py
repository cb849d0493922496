"""Tell one version of a user's code, and of the values that it holds, from another."""

import dis
import hashlib
import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from engine.models.own.arguments import is_literal

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")
_GENERATED = {"propagate": "collect", "edge_updater": "edge_collect"}  # by PyG, each with its helper


def builder_digest(builder: Callable[..., Any]) -> str:
    """Of its code, and after a hyphen of what a partial binds or a closure holds that the code's text does not show."""
    held = []
    if isinstance(builder, partial):
        held += [value for value in (*builder.args, *builder.keywords.values()) if not is_literal(value)]
    made = unbound(builder)
    if isinstance(start := getattr(made, "__init__", None) if isinstance(made, type) else made, FunctionType):
        held += filter(_is_data, (*_defaults(start), *_closure(start)))
    elif not isinstance(made, type):  # a callable object, or a bound method
        held.append(made)
    return object_digest(builder) + (f"-{content_digest(held, _home(builder))}" if held else "")


def content_digest(value: Any, home: str | None = None) -> str:
    """Of all that a value holds, and that its functions read. Code from outside its module, `home`, is only named."""
    return files_digest((str(place), part) for place, part in enumerate(_contents(value, home or _home(value), {})))


def object_digest(builder: Callable[..., Any], as_written: bool = True) -> str:
    """Of a class or a function that may have no file, from its compiled code and what that refers to.

    A notebook's sweep reuses the runs of the same digest, so an edit of a helper or of a constant must change it.
    Unless `as_written`, it covers what PyTorch and PyG have added to a class, as it did in version 0.3.0.
    """
    parts = _described(builder, _home(builder), set(), _written if as_written else vars)
    return files_digest((str(place), part.encode()) for place, part in enumerate(parts))


def unbound(value: Any) -> Any:
    return value.func if isinstance(value, partial) else value


def _home(value: Any) -> str | None:
    return getattr(unbound(value), "__module__", None)


def _described(value: Any, home: str | None, seen: set[int], members: Callable[[type], Any]) -> Iterator[str]:
    if isinstance(value, partial):
        yield _ADDRESS.sub(">", repr((value.args, value.keywords)))
        yield from _described(value.func, home, seen, members)
    elif isinstance(value, CodeType):
        yield repr((value.co_code, value.co_names))
        for constant in value.co_consts:
            yield from (
                _described(constant, home, seen, members) if isinstance(constant, CodeType) else [_text(constant)]
            )
    elif not isinstance(value, type | FunctionType):
        yield _ADDRESS.sub(">", repr(value)) if is_literal(value) or not seen else type(value).__name__
    elif value.__module__ != home or id(value) in seen:
        yield f"{value.__module__}.{value.__qualname__}"
    else:
        seen.add(id(value))
        for part in _parts(value, members):
            yield from _described(part, home, seen, members)


def _text(constant: Any) -> str:
    """A set of strings has another order in each process."""
    if isinstance(constant, frozenset) and not all(isinstance(each, int | float) for each in constant):
        return "frozenset({" + ", ".join(sorted(map(repr, constant))) + "})"
    return repr(constant)


def _written(kind: type) -> dict[str, Any]:
    """A class's members, without what its first instance adds: PyG's generated methods, and PyTorch's wrapped step."""
    members = dict(vars(kind))
    for name, helper in _GENERATED.items():
        if members.pop(f"_jinja_{name}", None) is not members.pop(f"_orig_{name}", None):
            members.pop(name, None)
            members.pop(helper, None)
    if (step := _unhooked(members.get("step"))) is not members.get("step"):
        members["step"] = step
        if any(step is _unhooked(vars(base).get("step")) for base in kind.__mro__[1:]):
            del members["step"]
    return members


def _unhooked(step: Any) -> Any:
    return step.__wrapped__ if getattr(step, "hooked", False) else step


def _parts(value: type | FunctionType, members: Callable[[type], Any] = _written) -> list[Any]:
    if isinstance(value, type):
        named = (x for name, x in members(value).items() if callable(x) or not name.startswith("_"))
        return [*value.__bases__, *(getattr(member, "__func__", member) for member in named)]
    return [value.__code__, *_defaults(value), *_globals(value), *_closure(value)]


def _defaults(function: FunctionType) -> list[Any]:
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def _globals(function: FunctionType) -> Iterator[Any]:
    for code in (codes := [function.__code__]):  # which grows by the functions and comprehensions within
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        yield from (function.__globals__.get(x.argval) for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL")


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # its variable has no value yet
            yield cell.cell_contents


def _is_array(value: Any) -> bool:
    return hasattr(type(value), "__array__") and (hasattr(value, "tobytes") or hasattr(value, "detach"))


def _is_data(value: Any) -> bool:
    """Not a list, a module or a parameter, which training may change."""
    if _is_array(value):
        return not getattr(value, "requires_grad", False)
    return isinstance(value, Namespace | SimpleNamespace) or is_dataclass(type(value))


def _contents(value: Any, home: str | None, seen: dict[int, Any]) -> Iterator[bytes]:
    if isinstance(value, str | bytes | int | float | ModuleType | None):
        yield (value.__name__ if isinstance(value, ModuleType) else repr(value)).encode()
    elif _is_array(value):
        yield _array_bytes(value)
    elif id(value) in seen:
        yield b"again %d" % seen[id(value)][0]
    elif isinstance(value, type | FunctionType) and not _is_at_home(value, home):
        yield f"{value.__module__}.{value.__qualname__}".encode()
    else:
        if not isinstance(value, tuple):  # whether two equal tuples are one object is the compiler's choice
            seen[id(value)] = len(seen), value  # which keeps its id from being used again
        parts = _held(value)
        yield (object_digest(value) if isinstance(value, type | FunctionType) else str(len(parts))).encode()
        for part in parts:
            yield from _contents(part, home, seen)


def _is_at_home(value: type | FunctionType, home: str | None) -> bool:
    """A lambda's name tells nothing, and what a notebook defines may be defined again."""
    return value.__module__ in (home, "__main__") or "<" in value.__qualname__


def _held(value: Any) -> list[Any]:
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        return _parts(value)[1:]
    if isinstance(value, type):
        return [member for member in _written(value).values() if isinstance(member, FunctionType)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return list(value)
    with suppress(Exception):  # not all can be pickled
        return [type(value), value.__reduce_ex__(2)]
    return [type(value), getattr(value, "__dict__", None)]


def _array_bytes(array: Any) -> bytes:
    if "Uninitialized" in type(array).__name__:  # a lazy layer's
        return b""
    kind = repr((str(array.dtype), tuple(array.shape))).encode()
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        if "sparse" in str(array.layout):
            array = array.to_sparse_coo().coalesce()
            return kind + _array_bytes(array.indices()) + _array_bytes(array.values())
        array = (array.double() if array.element_size() < 4 else array).numpy()  # NumPy has no bfloat16
    return kind + bytes(array.tobytes())


def files_digest(files: Iterable[tuple[str, bytes]]) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(files):
        digest.update(os.fsencode(name) + hashlib.sha256(content).digest())
    return digest.hexdigest()[:16]
