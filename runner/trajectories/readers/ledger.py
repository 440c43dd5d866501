"""ctxbench's own ledger: a cell's requests, the file that `tap` writes, or a JSON export of `requests`."""

from collections.abc import Iterator
from pathlib import Path

from runner.models.metering.ledger import BILLED, PURPOSES, REFUSED, REPLAYED, billed_usage
from runner.trajectories.readers.reader import LogReader, Record, text_or_none
from runner.trajectories.trajectory import LoggedRequest

_TOKEN_COUNT_LIMIT = 1 << 40


class Ledger(LogReader):
    name = "ledger"
    containers = ("*.parquet",)

    def __init__(self, path: Path, needs_text: bool) -> None:
        super().__init__(path, needs_text)
        self._builder = self.new_builder()

    @staticmethod
    def recognises(record: Record) -> bool:
        return "billed_input" in record

    @staticmethod
    def records_in(path: Path) -> Iterator[Record]:
        from runner.io.duck import parquet_records

        return iter(parquet_records(path))

    def add(self, record: Record) -> None:
        if not self.recognises(record):
            return
        for kind in BILLED:
            count = record.get(f"billed_{kind}")
            if count is not None and not (type(count) is int and 0 <= count < _TOKEN_COUNT_LIMIT):
                raise ValueError(
                    f"billed_{kind} must be a whole number of tokens, from 0 to under 2^40, got {count!r:.40}"
                )
        purpose = record.get("purpose") or "main"
        if purpose not in PURPOSES:
            raise ValueError(f"purpose must be one of {', '.join(PURPOSES)}, got {purpose!r:.40}")
        if record.get("status") in (*REFUSED, REPLAYED):
            return
        turn = " ".join(str(record[name]) for name in ("item", "turn") if record.get(name) is not None)
        self._builder.add_side_request(
            LoggedRequest(
                text_or_none(record.get("served_model")),
                text_or_none(record.get("started")),
                billed_usage(record),
                purpose=purpose,
                requested_model=text_or_none(record.get("model_name")),
                turn=text_or_none(turn) or "index",
                tier=text_or_none(record.get("tier")),
                is_simulated=record.get("simulated") is True,
            )
        )
