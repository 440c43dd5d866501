"""docs/reference.md is what the code generates, and leaves nothing undescribed."""

import pytest
import yaml

from scripts import reference
from support import write


@pytest.fixture(scope="module")
def columns():
    return reference.view_columns()


def test_the_page_is_current(columns):
    assert reference.page(columns) == reference.PAGE.read_text(), "run: make manual"


def test_a_comment_stands_beside_or_above_its_setting_and_a_shared_one_gets_one_row(tmp_path):
    files = {
        "a.yaml": "# A.\n_target_: a.A\nsize: 1   # How many.\n# Where it\n# is.\npath: ???\n",
        "b.yaml": "# @package _global_\n# B.\ntask:\n  size: 2   # How many.\n",
    }
    write(tmp_path, files)
    assert list(reference.setting_rows([tmp_path / name for name in files], "task")) == [
        ("`task.path`", "a", "required", "Where it is."),
        ("`task.size`", "all", "`1` for a; `2` for b", "How many."),
    ]


def test_a_setting_without_a_comment_is_refused(tmp_path):
    write(tmp_path, {"a.yaml": "# This describes the option.\nsize: 1\n"})
    with pytest.raises(reference.Undescribed, match=r"task\.size has no comment"):
        list(reference.settings_of(tmp_path / "a.yaml", "task"))


@pytest.mark.parametrize(
    ("changed", "message"), [({"new_view": ["run"]}, "new_view"), ({"unpaired": ["run"]}, "only_in")]
)
def test_a_new_view_or_a_lost_column_is_refused(columns, changed, message):
    with pytest.raises(reference.Undescribed, match=message):
        list(reference.views_section(yaml.safe_load(reference.VIEWS.read_text()), columns | changed))
