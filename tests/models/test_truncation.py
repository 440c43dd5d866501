from hypothesis import given
from hypothesis import strategies as st

from runner.models.tokenizers.tokenizer import Chars4
from runner.models.tokenizers.truncation import TokenTruncator


class WordTokenizer:
    def count(self, text):
        return len(text.split())


@given(st.text("ab \n", max_size=300), st.integers(1, 60), st.sampled_from([Chars4(), WordTokenizer()]))
def test_the_cut_is_the_longest_run_of_whole_lines_that_fits(text, budget, tokenizer):
    line_ends = [position + 1 for position, character in enumerate(text) if character == "\n"]
    cuts_that_fit = [end for end in (0, *line_ends, len(text)) if tokenizer.count(text[:end]) <= budget]
    assert TokenTruncator(text, tokenizer).cut(budget) == max(cuts_that_fit)


def test_no_budget_keeps_everything():
    assert TokenTruncator("a\nb", Chars4()).cut(None) == 3
