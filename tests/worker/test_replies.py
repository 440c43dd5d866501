from itertools import count

import numpy as np
import pytest

from runner.contract import Hit, Reply
from runner.worker.replies import first_hits, plain_reply


def test_an_endless_generator_is_read_only_as_far_as_k():
    hits = (Hit(f"{number}.py") for number in count())
    assert first_hits(2, hits).hits == [Hit("0.py"), Hit("1.py")]


def test_a_reply_holds_only_built_in_types_so_the_launcher_imports_nothing_of_the_arms():
    (hit,) = plain_reply(Reply([Hit(np.str_("a.py"), np.int64(3), np.int64(4))])).hits
    assert (type(hit.document), type(hit.start), hit) == (str, int, Hit("a.py", 3, 4))


@pytest.mark.parametrize(("start", "end"), [(0, 3), (5, 4), (1, 1 << 31)])
def test_lines_that_cannot_be_a_span_are_refused(start, end):
    with pytest.raises(ValueError, match=f"lines {start} to {end}"):
        plain_reply(Reply([Hit("a.py", start, end)]))
