"""What one item of a paid agent is expected to use: measured on a stored cell, or taken from public runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.contract import Usage
from runner.errors import InputError
from runner.execution.cell import Cell
from runner.execution.outside.agent import OutsideAgent
from runner.io.duck import parquet_records
from runner.launcher.options import SLOTS
from runner.models.metering.ledger import billed_usage
from runner.store.cells import MANIFEST
from runner.store.manifest import Manifest
from runner.store.sealed import Damaged


@dataclass(frozen=True)
class ItemUsage:
    # Each request's model and usage, with how many such requests an item makes.
    requests: Sequence[tuple[str, Usage, float]]
    # Where the figures are from, to follow "It goes by".
    source: str


@dataclass(frozen=True)
class _PublicRuns:
    agent: str
    runs: int
    # Totals over all the runs.
    requests: int
    # Uncached input, output, cache reads and cache writes.
    tokens: Sequence[int]


# Runs on SWE-bench tasks, as `bill` totals them. Other agents are taken to be like the last.
_PUBLIC_RUNS = {
    "claude": _PublicRuns("Claude Code", 24, 808, (1592, 1_640_470, 49_191_508, 2_734_903)),
    "codex": _PublicRuns("Codex", 30, 509, (2_485_388, 294_929, 26_817_920)),
    "mini": _PublicRuns("mini-swe-agent", 296, 12_469, (33_155_978, 3_279_208, 176_672_467)),
}


def typical_usage(cell: Cell, model: str, max_requests: int) -> ItemUsage:
    """Returns the mean of a real agent's public runs, cut to the number of requests that an item may make."""
    program = Path(str(cell.toolset.command[0])).name if isinstance(cell.toolset, OutsideAgent) else ""
    public = _PUBLIC_RUNS.get(program, _PUBLIC_RUNS["mini"])
    usage = Usage(*(tokens // public.requests for tokens in public.tokens))
    if cell.settings.prompt_cache == "none":
        usage = Usage(usage.prompt, usage.output)
    requests = min(public.requests / public.runs, max_requests)
    return ItemUsage([(model, usage, requests)], f"{public.runs} public runs of {public.agent}")


def paid_cells(outputs: Path) -> list[tuple[Manifest, Path]]:
    """Returns the finished cells that a live model ran, newest first."""
    cells = []
    for path in outputs.glob(f"cells/*/{MANIFEST}"):
        with suppress(Damaged):
            manifest = Manifest.read(path)
            if manifest.status == "ok" and manifest.simulated is False:
                cells.append((manifest, path.parent))
    return sorted(cells, key=lambda cell: cell[0].created, reverse=True)


def measured_usage(cell: Cell, stored: Sequence[tuple[Manifest, Path]]) -> ItemUsage | None:
    """Goes by the same arm on the same task and model or, failing that, by the same outside agent."""
    matches: list[Sequence[str]] = [("task", "model", "cache", "k", "budget", *SLOTS)]
    if isinstance(cell.toolset, OutsideAgent):
        matches.append(("task", "model", "cache", "tools.command"))
    for keys in matches:
        for manifest, folder in stored:
            if _values(manifest.fingerprint.config, keys) == _values(cell.fingerprint.config, keys):
                with suppress(InputError):
                    if _shares_an_item(cell, folder):
                        return _usage_of(manifest, folder)
    return None


def _shares_an_item(cell: Cell, folder: Path) -> bool:
    """A run on another repository says nothing of this one's cost."""
    stored = {(row["item"], row["query"]) for row in parquet_records(folder / "items.parquet", "item, query")}
    return any((item.id, item.query) in stored for item in cell.dataset.items)


def _values(config: Mapping[str, Any], keys: Sequence[str]) -> list[Any]:
    parts = (key.partition(".") for key in keys)
    return [config.get(group, {}).get(name) if name else config.get(group) for group, _, name in parts]


def _usage_of(manifest: Manifest, folder: Path) -> ItemUsage | None:
    requests = []
    for row in parquet_records(folder / "requests.parquet"):
        usage = billed_usage(row)
        if row["item"] is not None and usage and usage.output is not None:
            requests.append((row["model_name"], usage, 1 / manifest.items))
    source = f"your last run of {manifest.items:,} item{'s' if manifest.items > 1 else ''}"
    return ItemUsage(requests, source) if requests else None
