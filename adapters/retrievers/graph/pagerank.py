"""Personalised PageRank by local pushes, so that a query's cost does not grow with the graph."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

N = TypeVar("N")


class Links(Protocol[N]):
    def __getitem__(self, node: N, /) -> Sequence[tuple[N, float]]:
        """A node's neighbours, and the share of its rank that each gets."""


def personalised_pagerank(
    links: Links[N], seeds: Mapping[N, float], restart: float, tolerance: float = 1e-3
) -> dict[N, float]:
    """The push method of Andersen, Chung and Lang. A node's mass is left unpushed while under `tolerance`."""
    total = sum(seeds.values())
    residual = defaultdict(float, {node: weight / total for node, weight in seeds.items()})
    rank: dict[N, float] = defaultdict(float)
    queue = deque(node for node, mass in residual.items() if mass > tolerance)
    while queue:
        node = queue.popleft()
        mass = residual.pop(node)
        rank[node] += restart * mass
        for neighbour, share in links[node]:
            before = residual[neighbour]
            residual[neighbour] = after = before + (1 - restart) * mass * share
            if before <= tolerance < after:
                queue.append(neighbour)
    for node, mass in residual.items():
        rank[node] += restart * mass
    return rank
