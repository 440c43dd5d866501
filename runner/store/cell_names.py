"""The names by which one run knows a cell."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class CellNames:
    overrides: Mapping[str, str]
    # The arm, with all its overrides.
    label: str
    # The arm, with those changes to its slots that vary within the run.
    arm_label: str
    # Everything else that varies within the run. Arms are compared only within one setting.
    setting: str

    @property
    def name(self) -> str:
        return f"{self.arm_label} {self.setting}".strip()
