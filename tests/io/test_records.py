import math
from pathlib import Path

from runner.io.records import json_values


def test_a_nan_is_a_value_and_not_a_repeated_key():
    Path("runs.json").write_text('{"cost": NaN, "steps": 1, "steps": 1}')
    ((_, row),) = json_values(Path("runs.json"))
    assert math.isnan(row["cost"])
    assert row["steps"] == 1
