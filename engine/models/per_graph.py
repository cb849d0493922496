"""What a model derives from its graph, kept for as long as the graph stays the same."""

from collections.abc import Callable
from typing import Generic, TypeVar

from engine.dynamics.graph import Graph

T = TypeVar("T")


class PerGraph(Generic[T]):
    def __init__(self) -> None:
        self._latest: tuple[Graph, T] | None = None

    def get(self, graph: Graph, derive: Callable[[Graph], T]) -> T:
        latest = self._latest
        if latest is None or latest[0] is not graph:
            latest = self._latest = graph, derive(graph)
        return latest[1]

    def clear(self, *_: object) -> None:
        self._latest = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy or a pickle starts empty."""
        return type(self), ()
