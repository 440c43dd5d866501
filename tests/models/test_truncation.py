from hypothesis import given
from hypothesis import strategies as st

from runner.models.tokenizers.tokenizer import Chars4
from runner.models.tokenizers.truncation import TokenTruncator


class Words:
    def count(self, text):
        return len(text.split())


@given(st.text("ab \n", max_size=300), st.integers(1, 60), st.sampled_from([Chars4(), Words()]))
def test_the_cut_is_the_longest_run_of_whole_lines_that_fits(text, budget, tokenizer):
    ends = [0, len(text), *(at + 1 for at, character in enumerate(text) if character == "\n")]
    assert TokenTruncator(text, tokenizer).cut(budget) == max(
        e for e in ends if tokenizer.count(text[:e]) <= budget
    )


def test_no_budget_keeps_everything():
    assert TokenTruncator("a\nb", Chars4()).cut(None) == 3
