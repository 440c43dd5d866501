"""Tables for arms with a memory: what it cost, what it recalled, and which memories rescued items."""

from runner.report.content import Report
from runner.report.sections import Table, format_number

_SHOWN_CHARACTERS = 90


def overhead(report: Report) -> Table:
    rescued_and_hurt = {verdict.point: (verdict.rescued, verdict.hurt) for verdict in report.verdicts}
    shares = ("episode_recalled", "hint_injected", "decoy_ranked", "decoy_injected", "leaked")
    rows = [
        [
            arm["name"],
            *(format_number(count, ",") for count in rescued_and_hurt.get(arm["point"], (None, None))),
            format_number(arm["memory_tokens"], ",.0f"),
            format_number(arm["memory_ms"], ",.2f"),
            *(format_number(arm[share], ".1%") for share in shares),
        ]
        for arm in report.arms
        if arm["leaked"] is not None
    ]
    share_headings = ["episode recalled", "hint injected", "decoy in top k", "decoy in text", "leaked"]
    return Table(["memory", "rescued", "hurt", "tokens", "ms", *share_headings], rows)


def contributors(report: Report) -> Table:
    rows = [
        [
            row["name"],
            row["channel"] or "none",
            (row["text"] or "(no memory named the gold)")[:_SHOWN_CHARACTERS],
            f"{row['rescues']:,}",
            format_number(row["similarity"]),
        ]
        for row in report.contributors
    ]
    return Table(["arm", "channel", "memory", "rescues", "similarity"], rows, numbers_from=3)
