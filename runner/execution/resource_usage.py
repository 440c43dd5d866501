"""What is read off an arm's process, apart from its answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from runner.contract import Overhead
from runner.io.worker_process import WorkerProcess

_SECONDS = 10
# Listing a server's tools and a tool's files takes longer.
_OVERHEAD_SECONDS = 120


@dataclass
class ResourceUsage:
    costs: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    overhead: Overhead | None = None

    def add(self, name: str, amount: float) -> None:
        self.costs[name] = self.costs.get(name, 0) + amount

    def read_memory(self, process: WorkerProcess) -> None:
        response = process.call("peak_memory", (), _SECONDS)
        if response.outcome == "ok":
            held = response.value + process.sample()
            self.costs["peak_memory_bytes"] = max(held, self.costs.get("peak_memory_bytes", 0))

    def read_overhead(self, process: WorkerProcess) -> str | None:
        """Returns what went wrong, if anything did. An earlier reading then stands."""
        response = process.call("overhead", (), _OVERHEAD_SECONDS)
        if response.outcome != "ok":
            return str(response.value or "no answer")
        self.overhead = response.value
        return None

    def read_caveats(self, process: WorkerProcess, name: str, mask: Callable[[str], str]) -> None:
        response = process.call("notes", (), _SECONDS)
        said = (f"{name}: {mask(note)}" for note in response.value) if response.outcome == "ok" else ()
        self.notes.extend([note for note in said if note not in self.notes])
