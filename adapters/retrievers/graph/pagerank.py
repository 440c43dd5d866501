"""Personalised PageRank by local pushes, so that a query's cost does not grow with the graph's size."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

N = TypeVar("N")


class Links(Protocol[N]):
    def __getitem__(self, node: N, /) -> Sequence[tuple[N, float]]:
        """Returns a node's neighbours, each with the share of the node's rank that it receives."""


def personalised_pagerank(
    links: Links[N], seeds: Mapping[N, float], restart: float, tolerance: float = 1e-3
) -> dict[N, float]:
    """Uses the push method of Andersen, Chung and Lang. Mass of at most `tolerance` is not pushed on."""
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
