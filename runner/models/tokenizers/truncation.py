"""Cuts text to a token budget."""

from runner.models.tokenizers.tokenizer import Tokenizer

# A first guess only: code averages four to five characters a token.
_CHARACTERS_PER_TOKEN = 5
# A longer line, such as a whole reply in JSON, may be cut anywhere.
LONG_LINE = 1000


class TokenTruncator:
    """Measures the prefixes of one text. Every figure is a count of exactly that prefix."""

    def __init__(self, text: str, tokenizer: Tokenizer) -> None:
        self.text = text
        self._tokenizer = tokenizer
        self._counts = {0: 0}

    def tokens(self, end: int) -> int:
        if end not in self._counts:
            self._counts[end] = self._tokenizer.count(self.text[:end])
        return self._counts[end]

    def cut(self, budget: int | None) -> int:
        """The length of the longest run of whole lines that fits. A very long line is cut inside."""
        if budget is None:
            return len(self.text)
        # Grow from the start, so that ten whole files are never counted to keep 4,000 tokens.
        fits, over = 0, self._next_cut(budget * _CHARACTERS_PER_TOKEN)
        while self.tokens(over) <= budget:
            if over == len(self.text):
                return over
            fits, over = over, self._next_cut(over * 2)
        while (first := self._next_cut(fits)) < over:
            # Tokens grow about evenly with length, so interpolating beats halving.
            share = (budget + 0.5 - self.tokens(fits)) / (self.tokens(over) - self.tokens(fits))
            guess = fits + int((over - fits) * min(max(share, 0.05), 0.95))
            middle = max(first, self._last_cut(fits, guess))
            if self.tokens(middle) <= budget:
                fits = middle
            else:
                over = middle
        return fits

    def _line_around(self, position: int) -> tuple[int, int]:
        return self.text.rfind("\n", 0, position) + 1, self.text.find("\n", position) + 1 or len(self.text)

    def _next_cut(self, position: int) -> int:
        start, end = self._line_around(position)
        return min(position + 1, end) if end - start - 1 > LONG_LINE else end

    def _last_cut(self, least: int, position: int) -> int:
        start, end = self._line_around(position)
        return position if end - start - 1 > LONG_LINE else max(least, start)
