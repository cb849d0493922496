"""Read pickles of arrays from files that nobody vouches for.

A pickle names the functions that rebuild its objects. Here each name gets a stand-in that only keeps its arguments, so
a file can call neither NumPy, whose own functions trust them, nor anything else.
"""

import pickle
import re
from collections.abc import Callable, Mapping
from typing import IO, Any

import numpy as np


class PickledDtype:
    def __init__(self, code: str, *_: object) -> None:
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = state[1]


class PickledArray:
    """`np.asarray` gives the array, if it holds plain numbers."""

    def __init__(self, *_: object) -> None:
        self.state: tuple[Any, ...] = ()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        shape, kind, is_fortran, data = self.state[-4:]
        if not re.fullmatch(r"[<>|=][biuf][1248]", code := kind.order + kind.code):
            raise ValueError("an array holds something other than numbers")
        values = np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, code)  # Python 2 wrote text
        return np.array(values.reshape(shape, order="F" if is_fortran else "C"), dtype)


class PickledMatrix:
    """The attributes of a SciPy CSR matrix."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state


def _from_buffer(data: bytes, kind: PickledDtype, shape: tuple[int, ...], order: str) -> PickledArray:
    (array := PickledArray()).state = shape, kind, order == "F", data
    return array


_CLASSES = {
    r"numpy dtype": PickledDtype,
    r"numpy ndarray|numpy\._?core\.multiarray _reconstruct": PickledArray,
    r"scipy\.sparse\._?csr csr_(matrix|array)": PickledMatrix,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    r"numpy\._?core\.numeric _frombuffer": _from_buffer,
    r"_codecs encode": lambda text, _: text.encode("latin1"),  # how protocol 2 writes bytes
    r"collections (defaultdict|OrderedDict)": lambda *_: {},
    r"(__builtin__|builtins) list": lambda: [],
    r"(__builtin__|builtins) bytes": lambda: b"",
}


def load_arrays(file: IO[bytes], more: Mapping[str, Callable[..., Any]] | None = None) -> Any:
    """Containers, numbers and stand-ins. `more` admits further functions, by a pattern for "module name"."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            for pattern, allowed in {**_CLASSES, **_FUNCTIONS, **(more or {})}.items():
                if re.fullmatch(pattern, f"{module} {name}"):
                    # A pickle can set attributes of what it names, so it never gets a function that others use.
                    return allowed if pattern in _CLASSES else lambda *given, call=allowed: call(*given)
            raise pickle.UnpicklingError(f"it asks for {module[:50]}.{name[:50]}, and only arrays are allowed")

    return Unpickler(file, encoding="latin1").load()
