"""Personalised PageRank by local pushes, so that a query's cost does not grow with the graph."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

# For each node, its neighbours and the share of its rank that each gets.
Links = Sequence[Sequence[tuple[int, float]]]


def personalised_pagerank(
    links: Links, seeds: Mapping[int, float], restart: float, tolerance: float = 1e-3
) -> dict[int, float]:
    """The push method of Andersen, Chung and Lang. Mass under `tolerance` per link is left unpushed."""
    total = sum(seeds.values())
    residual = defaultdict(float, {node: weight / total for node, weight in seeds.items()})
    rank: dict[int, float] = defaultdict(float)
    queue = deque(seeds)
    while queue:
        node = queue.popleft()
        mass = residual.pop(node, 0.0)
        rank[node] += restart * mass
        for neighbour, share in links[node] if mass else ():
            before = residual[neighbour]
            residual[neighbour] = after = before + (1 - restart) * mass * share
            if before <= tolerance * len(links[neighbour]) < after:
                queue.append(neighbour)
    for node, mass in residual.items():
        rank[node] += restart * mass
    return rank
