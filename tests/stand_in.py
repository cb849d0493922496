"""A stand-in for a GPU. Its tensors claim the meta device and hold real values, and it refuses what CUDA refuses:
an operation on tensors of two devices, and NumPy."""

from contextlib import contextmanager
from unittest.mock import Mock, patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

CARD, CPU = torch.device("meta"), torch.device("cpu")
aten = torch.ops.aten
_INDEXING = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default, aten._index_put_impl_.default)


class OnCard(torch.Tensor):
    is_meta = False
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        strides = held.stride() if held.layout == torch.strided else None
        made = cls._make_wrapper_subclass(cls, held.shape, strides=strides, dtype=held.dtype, device=CARD)
        made.held = held
        return made

    def tolist(self):
        return self.held.tolist()

    def __repr__(self):
        return f"OnCard({self.held})"

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


def _run(operator, args, kwargs):
    checked = (args[0], args[2:]) if operator in _INDEXING and isinstance(args[0], OnCard) else (args, kwargs)
    tensors = [x for x in tree_leaves(checked) if isinstance(x, torch.Tensor)]
    is_there = any(isinstance(x, OnCard) for x in tensors)
    if operator is aten.copy_.default:
        is_there = isinstance(args[0], OnCard)
    elif is_there and any(not isinstance(x, OnCard) and x.dim() for x in tensors):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {operator}.")
    if (device := kwargs.get("device")) is not None:
        is_there, kwargs = device == CARD, kwargs | {"device": CPU}
    held_args, held_kwargs = tree_map_only(OnCard, lambda x: x.held, (args, kwargs))
    result = operator(*held_args, **held_kwargs)
    if not is_there:
        return result
    wrapped = tree_map_only(torch.Tensor, OnCard, result)
    return wrapped if operator.is_view else return_and_correct_aliasing(operator, args, kwargs, wrapped)


class _Operators(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += OnCard in types
        return _run(operator, args, kwargs or {})


class _Literals(TorchFunctionMode):
    """PyTorch makes these tensors without an operator, and on the meta device would drop their values."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == CARD:
            return function(*args, **kwargs | {"device": CPU}).to(CARD)
        if args and isinstance(args[0], OnCard):
            if function is torch.Tensor.new_tensor:
                return torch.tensor(args[1], **{"dtype": args[0].dtype} | kwargs).to(CARD)
            if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
                index = tree_map(_as_index, args[1], is_leaf=lambda x: isinstance(x, list))
                args = (args[0], index, *(torch.as_tensor(x, dtype=args[0].dtype) for x in args[2:]))
        return function(*args, **kwargs)


def _as_index(x):
    return torch.as_tensor(x) if isinstance(x, list | np.ndarray) else x


@contextmanager
def standing_in():
    """Yields an object whose `count` is that of the operations on `CARD` so far."""
    generator = Mock(get_rng_state=lambda _: torch.get_rng_state())  # it draws from the CPU's
    with patch.object(torch, "meta", generator, create=True), _Literals(), _Operators() as operators:
        yield operators
