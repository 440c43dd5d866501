"""The geometry of the report's charts. The template turns it into SVG."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from runner.evaluation.scoring.evidence import BUDGETS
from runner.report.content import Row

WIDTH, HEIGHT = 480, 320
LEFT, RIGHT, TOP, BOTTOM = 52, WIDTH - 20, 28, HEIGHT - 48
# A longer name is shown by its number in the legend.
_LONGEST_NAME = 12
_LETTER_WIDTH, _LINE_HEIGHT = 7.5, 14

Point = tuple[float, float]
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Series:
    number: int
    name: str
    points: Sequence[Point]
    # Each is a line from one point to another.
    whiskers: Sequence[tuple[Point, Point]] = ()
    hollow: bool = False
    has_dots: bool = True


@dataclass(frozen=True)
class Chart:
    x_title: str
    y_title: str
    x_ticks: Sequence[tuple[float, str]]
    series: Sequence[Series]
    front: Sequence[Point] = ()
    labels: Sequence[tuple[Series, Point, str]] = ()
    y_ticks: Sequence[tuple[float, str]] = field(
        default_factory=lambda: [(_y(n / 4), f"{n / 4:g}") for n in range(5)]
    )


def _y(quality: float) -> float:
    return round(BOTTOM - quality * (BOTTOM - TOP), 1)


def _log_axis(low: float, high: float) -> Callable[[float], float]:
    """Anything under one token is drawn at the left edge."""
    start, span = math.log(low), math.log(high / low)
    return lambda value: round(LEFT + (math.log(max(value, low)) - start) / span * (RIGHT - LEFT), 1)


def _short(tokens: float) -> str:
    return (
        f"{tokens / 1e6:g}M" if tokens >= 1e6 else f"{tokens / 1000:g}k" if tokens >= 1000 else f"{tokens:g}"
    )


def quality_chart(arms: Sequence[Row]) -> Chart | None:
    metric = arms[0]["quality"]
    drawn = [(n, arm) for n, arm in enumerate(arms, 1) if None not in (arm[metric], arm[arm["cost"]])]
    if not drawn:
        return None
    cost = drawn[0][1]["cost"]
    tokens = [
        v for _, arm in drawn for end in ("", "_low", "_high") if (v := arm[f"{cost}{end}"]) is not None
    ]
    low, high = max(1.0, min(tokens) / 1.5), max(2.0, max(tokens) * 1.5)
    x = _log_axis(low, high)
    steps = (1,) if high / low > 300 else (1, 3) if high / low > 30 else (1, 2, 5)
    ticks = [t for power in range(10) for step in steps if low <= (t := step * 10**power) <= high]
    series = []
    for number, arm in drawn:
        at = x(arm[cost]), _y(arm[metric])
        whiskers = [((at[0], _y(arm[f"{metric}_low"])), (at[0], _y(arm[f"{metric}_high"])))]
        if arm[f"{cost}_low"] is not None:
            whiskers.append(((x(arm[f"{cost}_low"]), at[1]), (x(arm[f"{cost}_high"]), at[1])))
        series.append(Series(number, arm["arm_label"], [at], whiskers, arm["is_oracle"]))
    best = sorted(found.points[0] for found, (_, arm) in zip(series, drawn, strict=True) if arm["on_front"])
    # Steps, not slopes: nothing was measured between two arms.
    ends = [*(point[0] for point in best[1:]), RIGHT]
    front = [corner for point, end in zip(best, ends, strict=False) for corner in (point, (end, point[1]))]
    x_ticks = [(x(tick), _short(tick)) for tick in ticks]
    return Chart("tokens an item (log scale)", metric, x_ticks, series, front, list(_labels(series)))


def budget_chart(arms: Sequence[Row]) -> Chart | None:
    x = _log_axis(BUDGETS[0] / 1.15, BUDGETS[-1] * 1.15)
    series = [
        Series(
            n,
            arm["arm_label"],
            [(x(b), _y(arm[f"evidence_at_{b}"])) for b in BUDGETS],
            hollow=arm["is_oracle"],
        )
        for n, arm in enumerate(arms, 1)
        if arm[f"evidence_at_{BUDGETS[0]}"] is not None
    ]
    ticks = [(x(budget), _short(budget)) for budget in BUDGETS]
    return (
        Chart("budget in tokens", "evidence", ticks, series, labels=list(_labels(series))) if series else None
    )


def growth_chart(arms: Sequence[Row], growth: Sequence[Row]) -> Chart | None:
    drawn = [(n, arm, [r for r in growth if r["point"] == arm["point"]]) for n, arm in enumerate(arms, 1)]
    if not (rows := [row for _, _, found in drawn for row in found]):
        return None
    last, most = max(row["turn"] for row in rows), max(row["tokens"] for row in rows)
    across, up = _round_step(last), _round_step(most)
    top = up * math.ceil(max(1, most) / up)

    def x(turn: float) -> float:
        return round(LEFT + turn / float(last) * (RIGHT - LEFT), 1)

    series = [
        Series(n, arm["arm_label"], [(x(r["turn"]), _y(r["tokens"] / top)) for r in found], has_dots=False)
        for n, arm, found in drawn
        if found
    ]
    x_ticks = [(x(turn), f"{turn:,}") for turn in range(0, last + 1, across)]
    y_ticks = [(_y(tokens / top), _short(tokens)) for tokens in range(0, top + 1, up)]
    return Chart("turn", "first request, est. tokens", x_ticks, series, y_ticks=y_ticks)


def _round_step(most: float) -> int:
    return int(
        next(step * 10**power for power in count() for step in (1, 2, 5) if step * 10**power * 6 >= most)
    )


def _labels(series: Sequence[Series]) -> Iterator[tuple[Series, Point, str]]:
    """Each label goes in the nearest free place beside its series' first point."""
    taken: list[Box] = [(x - 5, y - 5, x + 5, y + 5) for found in series for x, y in found.points]
    use_names = all(len(found.name) <= _LONGEST_NAME for found in series)
    for found in series:
        text = found.name if use_names else str(found.number)
        (x, y), width = found.points[0], len(text) * _LETTER_WIDTH
        boxes = [
            (left, top, left + width, top + _LINE_HEIGHT)
            for row in range(len(series) + 1)
            for top in (y - 6 - (row + 1) * _LINE_HEIGHT, y + 6 + row * _LINE_HEIGHT)
            for left in (x - width / 2, x + 2, x - width - 2)
            if left >= LEFT and left + width <= WIDTH and 0 <= top <= BOTTOM - _LINE_HEIGHT
        ]
        box = next((box for box in boxes if not any(_overlap(box, other) for other in taken)), boxes[0])
        taken.append((box[0] - 5, box[1], box[2] + 5, box[3]))
        yield found, (box[0], box[3] - 3), text


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
