"""An experiment: a grid, and how its arms are judged. It comes from a spec or from the command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from runner.io.yaml_file import YamlFile
from runner.launcher.overrides import Axis


@dataclass(frozen=True)
class Required:
    # An arm, or the `arm_label` or `name` of one of its variants.
    candidate: str
    verdicts: Sequence[str]
    place: str


@dataclass(frozen=True)
class Experiment:
    grids: Sequence[Sequence[Axis]]
    # Axes of one value each. Without any, the baseline is the first value of each swept arm or slot.
    baseline: Sequence[Axis] = ()
    # Its rules are read once the tasks have declared their metrics. Without one, the defaults apply.
    spec_file: YamlFile | None = None
    require: Sequence[Required] = ()
    question: str | None = None
    spec: str | None = None
    prices: Mapping[str, Any] = field(default_factory=dict)
