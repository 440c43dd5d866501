from dataclasses import fields

import pytest

from runner.trajectories.digest import LAYOUTS


@pytest.mark.parametrize("kind", LAYOUTS, ids=lambda kind: kind.__name__)
def test_no_field_is_left_out_of_the_digest(kind):
    assert LAYOUTS[kind][1] == tuple(field.name for field in fields(kind))
