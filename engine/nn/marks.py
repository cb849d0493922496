"""Let a model say which of its tensors are the states of its layers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

Listener = Callable[[Tensor], Tensor]
_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


def mark(x: Tensor) -> Tensor:
    """In a model's `forward`, say that x is its next state. The first call gives layer 0.

    Where a model calls this, nothing else counts as a layer. Outside Orrery's probe, it does nothing.

    Args:
        x: The node features, of the shape [nodes, channels].

    Returns:
        x, which the model should go on with.
    """
    listener = _LISTENER.get()
    return x if listener is None else listener(x)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Within the block, `mark` gives what the listener makes of its tensor."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
