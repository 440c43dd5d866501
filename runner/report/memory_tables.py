"""Tables for arms with a memory: what it cost, what it recalled, and which memories carried the rescues."""

from runner.report.content import Report
from runner.report.sections import Table, number

_SHOWN_CHARACTERS = 90


def overhead(report: Report) -> Table:
    verdicts = {row.point: (row.rescued, row.hurt) for row in report.verdicts}
    shares = ("episode_recalled", "hint_injected", "decoy_ranked", "decoy_injected", "leaked")
    rows = [
        [
            arm["name"],
            *(number(count, ",") for count in verdicts.get(arm["point"], (None, None))),
            number(arm["memory_tokens"], ",.0f"),
            number(arm["memory_ms"], ",.2f"),
            *(number(arm[share], ".1%") for share in shares),
        ]
        for arm in report.arms
        if arm["leaked"] is not None
    ]
    rates = ["episode recalled", "hint injected", "decoy in top k", "decoy in text", "leaked"]
    return Table(["memory", "rescued", "hurt", "tokens", "ms", *rates], rows)


def contributors(report: Report) -> Table:
    rows = [
        [
            row["name"],
            row["channel"] or "none",
            (row["text"] or "(no memory named the gold)")[:_SHOWN_CHARACTERS],
            f"{row['rescues']:,}",
            number(row["similarity"]),
        ]
        for row in report.contributors
    ]
    return Table(["arm", "channel", "memory", "rescues", "similarity"], rows, 3)
