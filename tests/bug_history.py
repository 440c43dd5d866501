"""A tiny git repository with real bug fixes in its history."""

from pathlib import Path

from support import commit

SOURCE = "src/shop/prices.py"
BROKEN = """\
def whole_cents(cents):
    return int(cents)


def discounted(price, percent):
    return price - percent


def total(prices):
    return sum(prices[1:])


def label(cents):
    return f"${cents / 100:.2f}"
"""
# Each is a commit's message, its edit to SOURCE, and a call with the value that the fix gives it.
FIXES = (
    (
        "Round prices that end in half a cent up\n\nCloses #12\n\nSigned-off-by: test <test@example.invalid>",
        ("int(cents)", "int(cents + 0.5)"),
        ("whole_cents(2.5)", 3),
    ),
    (
        "Take a discount as a percentage, not as an amount",
        ("price - percent", "price * (100 - percent) / 100"),
        ("discounted(200, 10)", 180),
    ),
    (
        "Count the first item of a basket in its total",
        ("sum(prices[1:])", "sum(prices)"),
        ("total([1, 2])", 3),
    ),
)
# Either runs the repository's tests. The second needs only the standard library, and starts faster.
PYTEST = "{python} -m pytest -q"
UNITTEST = "{python} -m unittest discover -s tests"


def case(name, call, value):
    return f"\n    def test_{name}(self):\n        self.assertEqual(prices.{call}, {value!r})\n"


def bug_history(folder, fixes=FIXES):
    """Builds the repository: a first commit, one for each fix, and one that changes only the README."""
    source = BROKEN
    tests = "import unittest\n\nfrom shop import prices\n\n\nclass TestPrices(unittest.TestCase):"
    tests += case("label", "label(150)", "$1.50")
    files = {
        "src/shop/__init__.py": "",
        "Makefile": "test:\n\tPYTHONPATH=src python -m pytest\n",
        "AGENTS.md": "Run the tests with `make test`.\n",
        "README.md": "# Shop\n",
    }
    commit(folder, "Start the shop", files | {SOURCE: source, "tests/test_prices.py": tests})
    for message, (old, new), (call, value) in fixes:
        source = source.replace(old, new)
        tests += case(call.partition("(")[0], call, value)
        commit(folder, message, {SOURCE: source, "tests/test_prices.py": tests})
    commit(folder, "Say what the shop sells", {"README.md": "# Shop\n\nIt sells tea.\n"})
    return Path(folder)
