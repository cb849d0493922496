"""How a kernel's arguments reach native code. Its annotations say what they are, and they travel as 64-bit words."""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import Annotated, Any, get_origin, get_type_hints

import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

# Each is a contiguous tensor outside a kernel and an array inside it. None arrives as an array of length zero.
Floats = Annotated[Any, types.float32[::1], torch.float32]
Matrix = Annotated[Any, types.float32[:, ::1], torch.float32]
Indices = Annotated[Any, types.uint32[::1], torch.int32]  # unsigned, so that Numba adds no test for a negative index

_SCALARS = {int: (types.int64, "q"), bool: (types.boolean, "q"), float: (types.float32, "f4x")}
_WORD = ir.IntType(64)


class Packed:
    """A NamedTuple of arguments that many calls share, checked and turned into words once."""

    def __init__(self, group: Any) -> None:
        self.group = group  # which keeps the addresses alive
        self.words = _words([group], _dtypes(group.__class__))


class Layout:
    """The words of some arguments: one for a number, an address and a shape for an array. NamedTuples group them."""

    def __init__(self, annotations: Sequence[Any]) -> None:
        self._types = types.Tuple([_numba_type(annotation) for annotation in annotations])
        codes = (_SCALARS[leaf][1] if leaf in _SCALARS else "qqq" for leaf in _leaves(annotations))
        self._struct = struct.Struct("".join(codes))
        self._dtypes = _dtypes(*annotations)

    def pack(self, arguments: Sequence[Any]) -> bytes:
        return self._struct.pack(*_words(arguments, self._dtypes))

    def unpacker(self) -> Any:
        """The Numba function from the address of the words to the tuple of arguments."""

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = builder.bitcast(values[0], _WORD.as_pointer())
            return _read(context, builder, self._types, (builder.gep(start, [_WORD(n)]) for n in count()))

        return intrinsic(lambda _, address: (self._types(address), generate))


def _words(arguments: Sequence[Any], dtypes: Sequence[torch.dtype | None]) -> list[Any]:
    words: list[Any] = []
    place = 0
    for argument in arguments:
        if type(argument) is Packed:
            words += argument.words
            place += len(argument.group)
            continue
        for value in argument if isinstance(argument, tuple) else (argument,):
            if (dtype := dtypes[place]) is None:
                words.append(value)
            elif value is None:
                words += (0, 0, 0)
            elif value.dtype is dtype and value.is_cpu and value.is_contiguous():
                words += (value.data_ptr(), (shape := value.shape)[0], shape[-1])
            else:
                raise TypeError(f"A kernel needs contiguous {dtype} on the CPU, not {value.dtype} on {value.device}.")
            place += 1
    return words


@cache
def _dtypes(*annotations: Any) -> list[torch.dtype | None]:
    """None for a number."""
    return [None if leaf in _SCALARS else leaf.__metadata__[1] for leaf in _leaves(annotations)]


def _leaves(annotations: Sequence[Any]) -> Iterator[Any]:
    for annotation in annotations:
        yield from _fields(annotation) or [annotation]


def _fields(annotation: Any) -> list[Any]:
    is_group = annotation not in _SCALARS and get_origin(annotation) is not Annotated
    return list(get_type_hints(annotation, include_extras=True).values()) if is_group else []


def _numba_type(annotation: Any) -> Any:
    if fields := _fields(annotation):
        return types.NamedTuple([_numba_type(field) for field in fields], annotation)
    return _SCALARS[annotation][0] if annotation in _SCALARS else annotation.__metadata__[0]


def _read(context: Any, builder: Any, kind: Any, addresses: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_read(context, builder, member, addresses) for member in kind])
    if kind == types.float32:
        return builder.load(builder.bitcast(next(addresses), ir.FloatType().as_pointer()))
    word = builder.load(next(addresses))
    if not isinstance(kind, types.Array):
        return context.cast(builder, word, types.int64, kind)
    rows, columns, item = builder.load(next(addresses)), builder.load(next(addresses)), _WORD(4)
    array = context.make_array(kind)(context, builder)
    shape, strides = ([rows], [item]) if kind.ndim == 1 else ([rows, columns], [builder.mul(columns, item), item])
    populate_array(array, builder.inttoptr(word, array.data.type), shape, strides, item, meminfo=None)
    return array._getvalue()
