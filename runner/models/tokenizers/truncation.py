"""Cuts text to a token budget."""

from runner.models.tokenizers.tokenizer import Tokenizer

# Only an initial guess: code averages four to five characters a token.
_CHARACTERS_PER_TOKEN = 5
# A longer line, such as a whole reply in JSON, may be cut anywhere.
LONG_LINE = 1000


class TokenTruncator:
    """Counts tokens in the prefixes of one text. Each prefix is counted exactly, never estimated."""

    def __init__(self, text: str, tokenizer: Tokenizer) -> None:
        self.text = text
        self._tokenizer = tokenizer
        self._counts = {0: 0}

    def tokens(self, end: int) -> int:
        """Returns the number of tokens in `text[:end]`."""
        if end not in self._counts:
            self._counts[end] = self._tokenizer.count(self.text[:end])
        return self._counts[end]

    def cut(self, budget: int | None) -> int:
        """Returns the length of the longest prefix of whole lines that fits. A long line may be split."""
        if budget is None:
            return len(self.text)
        # The prefix that ends at `low` fits the budget. Double `high` until its prefix does not, so that
        # keeping 4,000 tokens never requires counting ten whole files.
        low = 0
        high = self._next_cut(budget * _CHARACTERS_PER_TOKEN)
        while self.tokens(high) <= budget:
            if high == len(self.text):
                return high
            low = high
            high = self._next_cut(high * 2)
        while (first_candidate := self._next_cut(low)) < high:
            # Tokens grow roughly linearly with length, so interpolation is faster than bisection.
            fraction = (budget + 0.5 - self.tokens(low)) / (self.tokens(high) - self.tokens(low))
            guess = low + int((high - low) * min(max(fraction, 0.05), 0.95))
            middle = max(first_candidate, self._previous_cut(low, guess))
            if self.tokens(middle) <= budget:
                low = middle
            else:
                high = middle
        return low

    def _line_bounds(self, position: int) -> tuple[int, int]:
        """The start and end of the line that contains `position`, including its newline."""
        start = self.text.rfind("\n", 0, position) + 1
        newline = self.text.find("\n", position)
        end = len(self.text) if newline == -1 else newline + 1
        return start, end

    def _next_cut(self, position: int) -> int:
        """The first place after `position` where the text may be cut."""
        start, end = self._line_bounds(position)
        return min(position + 1, end) if end - start - 1 > LONG_LINE else end

    def _previous_cut(self, minimum: int, position: int) -> int:
        """The last place from `minimum` to `position` where the text may be cut."""
        start, end = self._line_bounds(position)
        return position if end - start - 1 > LONG_LINE else max(minimum, start)
