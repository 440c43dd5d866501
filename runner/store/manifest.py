"""A cell's manifest: its inputs, its outcome and costs, and the hash of each of its files."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from runner.contract import Identity
from runner.io.digests import value_digest
from runner.store.record import StoredRecord

CellStatus = Literal["ok", "failed", "unavailable", "not_applicable"]


class Fingerprint(StoredRecord):
    """Everything that can change a cell's result."""

    config: Mapping[str, Any]
    trial: int
    # Digests of the inputs.
    corpus: str
    items: str
    tokenizer: str
    # A digest for each class that the config names, and one for the runner's measuring code.
    code: Mapping[str, str]
    runner: str
    python: str
    libraries: Mapping[str, str]
    # Digests that are set only if the cell has such an input.
    tool: str | None = None
    episodes: str | None = None
    model: str | None = None
    agent: str | None = None
    # Every file of the checkouts that tests or an outside agent run in.
    tree: str | None = None
    # The local files that the arm's settings name: its code and instructions, and any others.
    scripts: str | None = None
    data_files: str | None = None
    # The model's prices. Set only with `task.max_usd`, where they decide when a conversation ends.
    rate: Mapping[str, Any] | None = None

    @property
    def key(self) -> str:
        return value_digest(self.to_json())


class CorpusFacts(StoredRecord):
    digest: str
    documents: int
    bytes: int
    lines: int
    languages: Mapping[str, int]
    # Identifies the exact source, such as a commit.
    origin: Mapping[str, Any]
    # The number of files left out, by reason.
    skipped: Mapping[str, int]


class Machine(StoredRecord):
    system: str
    processor: str
    cores: int | None


class CellOutcome(StoredRecord):
    status: CellStatus
    reason: str | None = None
    # The rest is set only if every item was run. `outcomes` counts the items by status.
    outcomes: Mapping[str, int] | None = None
    first_problem: str | None = None
    # Under `render=verbatim`, the number of items whose text pointed at code and showed none.
    pointer_replies: int | None = None
    result_digest: str | None = None


class Manifest(CellOutcome):
    cell: str
    created: str
    machine: Machine
    key: str
    fingerprint: Fingerprint
    corpus: CorpusFacts
    items: int
    snapshots: int = 1
    gold_method: str
    # The version of the scoring that gave its scores. A manifest that does not say has the first.
    scoring_version: int = 1
    tokens_estimated: bool
    tool: Identity | None = None
    # Set if the cell uses a model.
    provider: str | None = None
    model_name: str | None = None
    simulated: bool | None = None
    notes: Sequence[str] = ()
    # Times, memory, disk, and an outside tool's fixed tokens, by their columns in `cells`.
    costs: Mapping[str, int | float | None]
    # True if other cells ran at the same time, which makes the timings unfit for comparison.
    contended: bool
    # The first files that an outside tool wrote.
    footprint: Sequence[str] | None = None
    # The ids of damaged attempts with the same key, which this one replaces.
    replaces: Sequence[str] = ()
    # Each file's SHA-256.
    files: Mapping[str, str] = {}
    # Set only in an artifact that withholds its queries: the digest of the rows without them.
    withheld_digest: str | None = None
    # The hash of all the other fields, once it is stored.
    sha256: str | None = None
