"""What `doctor` prints."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from runner.contract import Hit
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.overhead import overhead_costs
from runner.launcher.doctor import DoctorResult
from runner.report.escaping import for_terminal

_LINES, _CHARACTERS, _HITS = 20, 1200, 12
_WIDTH_IN_A_FILE = 150


def show_probe(probe: DoctorResult, is_full: bool) -> None:
    console, reply = Console(highlight=False), probe.reply
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    verdict = {True: ", right", False: ", wrong", None: ""}[probe.is_right]
    print(
        for_terminal(
            f"{probe.title}: {reply.status}{verdict}" + (f": {reply.reason}" if reply.reason else "")
        )
    )
    if reply.status == "unsupported" or not (reply.exchanges or reply.hits):
        print()
        return
    table = Table(expand=True, show_lines=True)
    for title, ratio in (("call", 2), ("raw reply", 5), ("hits", 3)):
        table.add_column(title, ratio=ratio, overflow="fold")
    hits = [_hit(hit) for hit in (reply.hits if is_full else reply.hits[:_HITS])]
    hits += [f"and {len(reply.hits) - len(hits)} more"] * (len(reply.hits) > len(hits))
    calls = [(call.request, call.reply) for call in reply.exchanges] or [("", "")]
    for number, texts in enumerate(calls, 1):
        shown = (text if is_full else _start_of(text) for text in texts)
        table.add_row(*map(_plain, (*shown, "\n".join(hits) if number == len(calls) else "")))
    console.print(table, "")


def summary(cell: Cell, arm: Arm) -> Iterator[str]:
    version = f" {cell.tool.version}" if cell.tool and cell.tool.version else ""
    yield f"{cell.point.choices['arm']}{version}: ready in {arm.costs.get('index_ms', 0) / 1000:.1f} s"
    if costs := overhead_costs(arm.overhead, cell.tokenizer):
        unit = "estimated tokens" if cell.tokenizer.is_estimate else "tokens"
        parts = (f"{part} {costs[f'{part}_tokens']:,}" for part in ("schema", "instruction", "opening"))
        yield f"{unit} paid once: {', '.join(parts)}"
        yield "it wrote {files_written:,} files, of {disk_bytes:,} bytes".format(**costs)
    yield from (f"note: {note}" for note in arm.notes)


def _hit(hit: Hit) -> str:
    span = "" if hit.start is None else f":{hit.start}" + (f"-{hit.end}" if hit.end != hit.start else "")
    by_name = " (resolved by name)" if hit.via == "resolved by name" else ""
    return f"{hit.document}{span} {hit.symbol or ''}".rstrip() + by_name


def _start_of(text: str) -> str:
    start = "\n".join(text[:_CHARACTERS].split("\n")[:_LINES])
    return text if start == text else f"{start}\n... {len(text) - len(start):,} more characters (--full)"


def _plain(text: str) -> Text:
    return Text("\n".join(map(for_terminal, text.rstrip().expandtabs(4).split("\n"))))
