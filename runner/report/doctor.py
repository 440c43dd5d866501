"""Formats the output of the `doctor` command."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from runner.contract import Hit
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.overhead import overhead_costs
from runner.launcher.doctor import DoctorResult
from runner.report.escaping import for_terminal

# Limits on what is shown without --full.
_MAX_LINES = 20
_MAX_CHARACTERS = 1200
_MAX_HITS = 12
_WIDTH_WITHOUT_TERMINAL = 150


def print_result(result: DoctorResult, is_full: bool) -> None:
    reply = result.reply
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_WITHOUT_TERMINAL
    print(for_terminal(_headline(result)))
    if reply.status == "unsupported" or not (reply.exchanges or reply.hits):
        print()
        return

    table = Table(expand=True, show_lines=True)
    for title, ratio in (("call", 2), ("raw reply", 5), ("hits", 3)):
        table.add_column(title, ratio=ratio, overflow="fold")
    calls = [(call.request, call.reply) for call in reply.exchanges] or [("", "")]
    for number, texts in enumerate(calls, 1):
        cells = [text if is_full else _truncate(text) for text in texts]
        # The hits go in the last call's row.
        cells.append(_format_hits(reply.hits, is_full) if number == len(calls) else "")
        table.add_row(*map(_literal_text, cells))
    console.print(table, "")


def _headline(result: DoctorResult) -> str:
    text = f"{result.title}: {result.reply.status}"
    if result.is_right is not None:
        text += ", right" if result.is_right else ", wrong"
    if result.reply.reason:
        text += f": {result.reply.reason}"
    return text


def summary_lines(cell: Cell, arm: Arm) -> Iterator[str]:
    version = f" {cell.tool.version}" if cell.tool and cell.tool.version else ""
    yield f"{cell.point.choices['arm']}{version}: ready in {arm.costs.get('index_ms', 0) / 1000:.1f} s"
    if costs := overhead_costs(arm.overhead, cell.tokenizer):
        unit = "estimated tokens" if cell.tokenizer.is_estimate else "tokens"
        parts = (f"{part} {costs[f'{part}_tokens']:,}" for part in ("schema", "instruction", "opening"))
        yield f"{unit} in every request: {', '.join(parts)}"
        yield "it wrote {files_written:,} files, of {disk_bytes:,} bytes".format(**costs)
    for note in arm.notes:
        yield f"note: {note}"


def _format_hits(hits: Sequence[Hit], is_full: bool) -> str:
    shown = hits if is_full else hits[:_MAX_HITS]
    lines = [_format_hit(hit) for hit in shown]
    if len(hits) > len(shown):
        lines.append(f"and {len(hits) - len(shown)} more")
    return "\n".join(lines)


def _format_hit(hit: Hit) -> str:
    location = hit.document
    if hit.start is not None:
        location += f":{hit.start}"
        if hit.end != hit.start:
            location += f"-{hit.end}"
    text = f"{location} {hit.symbol or ''}".rstrip()
    if hit.via == "resolved by name":
        text += " (resolved by name)"
    return text


def _truncate(text: str) -> str:
    start = "\n".join(text[:_MAX_CHARACTERS].split("\n")[:_MAX_LINES])
    if start == text:
        return text
    return f"{start}\n... {len(text) - len(start):,} more characters (--full)"


def _literal_text(text: str) -> Text:
    """Escapes control characters, and stops rich from reading the text as markup."""
    lines = text.rstrip().expandtabs(4).split("\n")
    return Text("\n".join(map(for_terminal, lines)))
