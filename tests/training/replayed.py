"""A stand-in for a CUDA graph on the CPU. It replays the recorded operators on the same memory, and runs no Python."""

from contextlib import nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
WAITING = {aten.nonzero, aten._local_scalar_dense, aten.masked_select, aten._unique2, aten.equal, aten.bincount}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


def tensors(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.before = [], {}

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, packet = kwargs or {}, operator.overloadpacket
        if packet in WAITING or (packet in INDEXING and any(x.dtype == torch.bool for x in tensors(args[1]))):
            raise RuntimeError("operation not permitted when stream is capturing")
        for x in tensors((args, kwargs)):
            if (storage := x.untyped_storage()) not in self.before:
                self.before[storage] = storage.clone()
        given = tree_map_only(torch.Tensor, torch.detach, (args, kwargs))
        drawn_at = generator() if torch.Tag.nondeterministic_seeded in operator.tags else None
        result = operator(*args, **kwargs)
        made = [None if x.untyped_storage() in self.before else x.detach() for x in tensors(result)]
        for x in filter(torch.is_tensor, made):  # until the first replay, it holds nothing of use
            self.before[x.untyped_storage()] = x.untyped_storage().clone().fill_(0)
        if operator.namespace != "profiler" and torch.Tag.inplace_view not in operator.tags:
            self.calls.append((operator, *given, made, drawn_at, drawn_at and generator()))
        return result


def generator():
    with torch._C._DisableTorchDispatch():
        return torch.get_rng_state().numpy().tobytes()


class Replayed:
    """As `engine.training.recording.capture.Capture`."""

    generator_state, set_generator_state = staticmethod(torch.get_rng_state), staticmethod(torch.set_rng_state)
    noting_waits = waiting = staticmethod(nullcontext)

    def __init__(self, device):
        self.calls = None

    def on_stream(self, work):
        return work()

    def record(self, work):
        recording, self.start = Recording(), generator()
        try:
            with torch.random.fork_rng([]), recording:
                work()
                self.end = generator()
        finally:
            for storage, before in recording.before.items():
                storage.copy_(before)
        self.calls = recording.calls

    @torch.no_grad()
    def replay(self):
        """A draw's place in the generator's stream is recorded, so a recomputed layer draws the same again."""
        states = {self.start: torch.get_rng_state()}
        for operator, args, kwargs, made, drawn_at, drawn_to in self.calls:
            if drawn_at:
                torch.set_rng_state(states[drawn_at])
            for kept, new in zip(made, tensors(operator(*args, **kwargs)), strict=True):
                if kept is not None:
                    kept.untyped_storage().copy_(new.untyped_storage())
            if drawn_at:
                states[drawn_to] = torch.get_rng_state()
        torch.set_rng_state(states[self.end])

    def discard(self):
        self.calls = None
