"""The operators of one epoch, to compare with another's, and the questions that it asks the device.

Most PyG layers ask in every call which edges are loops, or how many nodes there are. A CUDA graph cannot wait for an
answer. So an eager epoch notes the answers, the recording is given them, and each replay checks the questions.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import torch
from torch import Tensor, UntypedStorage
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

aten = torch.ops.aten
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_COPYING = {aten._to_copy, aten.copy_}
_ASKING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_WRITTEN_UNDECLARED = ("running_mean", "running_var")  # batch norm's schemas do not say so
_CHANGING_ANSWER = "it reads a value, or selects by a mask, that training changes"


class Unrecordable(Exception):
    """Its text says why, of the model."""


class Note(NamedTuple):
    question: list[Tensor]
    answer: Any


class OperatorTrace(TorchDispatchMode):
    """An epoch runs inside it. `refusal` then says how it differed from the `earlier` one, or what it must not do.

    Args:
        device: Where the model is. Any other tensor is on the host.
        earlier: The trace of the epoch before.
        asking: Entered whenever the device is waited for. With None it never is: the earlier answers are given,
            `checks` says whether they still hold, and a refusal is raised.
        on_operator: Called on the thread of each operator.
    """

    supports_higher_order_operators = True  # so that they are refused, and do not raise

    def __init__(
        self,
        device: torch.device,
        earlier: "OperatorTrace | None",
        asking: Callable[[], AbstractContextManager[Any]] | None,
        on_operator: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__()
        self.refusal: str | None = None
        self.notes: list[Note] = []
        self.checks: list[Tensor] = []
        self.written: WeakSet[UntypedStorage] = WeakSet()  # or made
        self.read: WeakSet[UntypedStorage] = WeakSet()  # and not made
        self._device, self._earlier, self._asking, self._on_operator = device, earlier, asking, on_operator
        self._calls: list[tuple[Any, ...]] = []
        self._numbers: WeakKeyDictionary[UntypedStorage, int] = WeakKeyDictionary()  # in the order of their first use
        self._counter = count()
        self._varying: WeakSet[UntypedStorage] = WeakSet(earlier.written if earlier else ())  # from epoch to epoch

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Compiled code stays compiled, and so gives the same bits as in any other epoch."""
        return True

    def finish(self) -> None:
        """Compare what could not be compared on the way."""
        if self._earlier and len(self._calls) != len(self._earlier._calls):
            self._refuse("its operators change from epoch to epoch")
        if self._earlier and self._asking and not self.refusal:
            checks = [x for pair in zip(self.notes, self._earlier.notes, strict=True) for x in _same(*pair)]
            if checks and not torch.stack(checks).all():
                self._refuse(_CHANGING_ANSWER)
        self._earlier = None

    def __torch_dispatch__(self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.refusal or operator.namespace == "profiler":
            return operator(*args, **kwargs)
        self._on_operator()
        given = list(_tensors_in([args, list(kwargs.values())]))
        if not hasattr(operator, "_schema") or not all(map(_is_ordinary, given)):
            self._refuse(f"it calls {operator} on a sparse or special tensor")
            return operator(*args, **kwargs)
        if any(isinstance(each, UntypedStorage | torch.TypedStorage) for each in args):
            self._refuse("it works on raw memory, as cuDNN's recurrent layers do")  # whose repr reads byte by byte
            return operator(*args, **kwargs)
        call = (operator, self._described([args, list(kwargs.items())]))
        if self._earlier and self._earlier._calls[len(self._calls) : len(self._calls) + 1] != [call]:
            self._refuse(f"its call of {operator} changes from epoch to epoch")
        self._calls.append(call)
        self._check_devices(operator, given, kwargs.get("device"))
        for tensor in (changed := list(_written_by(operator, args, kwargs))):
            if tensor.device == self._device:
                self.written.add(tensor.untyped_storage())
            elif tensor.untyped_storage() not in self.written:
                self._refuse("it changes a tensor on the CPU")
        result = operator(*args, **kwargs) if self.refusal else self._run(operator, args, kwargs, given)
        for tensor in _tensors_in([result]):
            if not _is_ordinary(tensor):
                self._refuse(f"it makes a sparse or special tensor with {operator}")
            elif (storage := tensor.untyped_storage()) not in self._numbers:
                self._numbers[storage] = next(self._counter)
                self.written.add(storage)
                changed.append(tensor)
        if torch.Tag.nondeterministic_seeded in operator.tags or (_reads_values(operator) and self._varies(given)):
            self._varying.update(tensor.untyped_storage() for tensor in changed)
        return result

    def _varies(self, tensors: list[Tensor]) -> bool:
        return any(tensor.untyped_storage() in self._varying for tensor in tensors)

    def _run(self, operator: Any, args: Sequence[Any], kwargs: dict[str, Any], given: list[Tensor]) -> Any:
        if not given or given[0].device != self._device:
            return operator(*args, **kwargs)
        if operator.overloadpacket in _INDEXING:
            x, indices, *rest = args
            if rest and rest[0].device != x.device:  # the number in x[mask] = 1
                rest[0] = x.new_full((), rest[0].item())
            return operator(x, [each for index in indices for each in self._positions(index)], *rest, **kwargs)
        if _ASKING.isdisjoint(operator.tags) or kwargs.get("output_size") is not None:
            return operator(*args, **kwargs)
        if operator._schema.is_mutable:
            self._refuse(f"it calls {operator}, which waits for the device")
            return operator(*args, **kwargs)
        return tree_map_only(Tensor, Tensor.clone, self._answer(given, lambda: operator(*args, **kwargs)))

    def _positions(self, index: Tensor | None) -> Sequence[Tensor | None]:
        if index is None or index.dtype not in (torch.bool, torch.uint8):
            return [index]
        positions: Sequence[Tensor] = self._answer([index], lambda: index.nonzero(as_tuple=True))
        return positions

    def _answer(self, question: list[Tensor], ask: Callable[[], Any]) -> Any:
        """Of what training changes, only a yes or no is taken. A stale size or position could index out of bounds."""
        if self._asking:
            with self._asking():
                self.notes.append(Note([each.clone() for each in question], ask()))
            if not isinstance(self.notes[-1].answer, bool) and self._varies(question):
                self._refuse(_CHANGING_ANSWER)
        else:
            assert self._earlier
            self.notes.append(noted := self._earlier.notes[len(self.notes)])
            self.checks += _same(Note(question, None), noted)
        return self.notes[-1].answer

    def _check_devices(self, operator: Any, given: list[Tensor], target: torch.device | None) -> None:
        """A number on the host is passed to a kernel as an argument. Anything else is a copy, which waits."""
        on_host = [each for each in given if each.device.type != self._device.type]
        on_device = len(on_host) < len(given) or (target is not None and target.type == self._device.type)
        if operator.overloadpacket in _COPYING:
            is_copied = on_device and bool(on_host or (target and target.type != self._device.type))
        elif operator.overloadpacket is aten.lift_fresh:  # torch.tensor([...]), which has copied already
            is_copied = on_device and (given[0].dim() > 0 or self._device.type != "cpu")
        else:
            is_copied = on_device and any(each.dim() for each in on_host)
        if is_copied:
            self._refuse("it copies between the CPU and the device in each epoch")

    def _described(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._described(each) for each in value]
        if not isinstance(value, Tensor):
            return value.device if isinstance(value, torch.Generator) else repr(value)
        if (storage := value.untyped_storage()) not in self._numbers:
            self._numbers[storage] = number = next(self._counter)
            self.read.add(storage)
            if self._earlier and self._earlier._numbers.get(storage, number) != number:
                self._refuse("it hands a new tensor from each epoch to the next")
        form = self._numbers[storage], value.dtype, value.shape, value.stride(), value.storage_offset()
        return (form, repr(value.item())) if value.device != self._device and not value.dim() else form

    def _refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason
        if self._asking is None:
            raise Unrecordable(reason)


def _tensors_in(values: Sequence[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)


def _written_by(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Iterator[Tensor]:
    if torch.Tag.inplace_view in operator.tags:  # which changes a shape, and no value
        return
    for place, each in enumerate(operator._schema.arguments):
        if (each.alias_info and each.alias_info.is_write) or each.name in _WRITTEN_UNDECLARED:
            yield from _tensors_in([args[place] if place < len(args) else kwargs.get(each.name)])


def _reads_values(operator: Any) -> bool:
    name: str = operator.overloadpacket.__name__
    return not name.startswith("new_") and not name.endswith("_like")


def _is_ordinary(tensor: Tensor) -> bool:
    is_wrapper = type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__
    return tensor.layout == torch.strided and not tensor.is_nested and not is_wrapper


def _same(note: Note, other: Note) -> list[Tensor]:
    """On the device."""
    return [(a == b).all() for a, b in zip(note.question, other.question, strict=True)]
