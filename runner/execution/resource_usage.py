"""Collects the costs, overhead and notes that an arm's worker process reports."""

from collections.abc import Callable
from dataclasses import dataclass, field

from runner.contract import Overhead
from runner.io.worker_process import WorkerProcess

_CALL_SECONDS = 10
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
        response = process.call("peak_memory", (), _CALL_SECONDS)
        if response.outcome == "ok":
            peak_bytes = response.value + process.sample()
            self.costs["peak_memory_bytes"] = max(peak_bytes, self.costs.get("peak_memory_bytes", 0))

    def read_overhead(self, process: WorkerProcess) -> str | None:
        """Returns an error message if the call fails. Any earlier reading is then kept."""
        response = process.call("overhead", (), _OVERHEAD_SECONDS)
        if response.outcome != "ok":
            return str(response.value or "no answer")
        self.overhead = response.value
        return None

    def read_notes(self, process: WorkerProcess, retriever: str, mask: Callable[[str], str]) -> None:
        response = process.call("notes", (), _CALL_SECONDS)
        if response.outcome == "ok":
            notes = [f"{retriever}: {mask(note)}" for note in response.value]
            self.notes.extend([note for note in notes if note not in self.notes])
