# The symbol task, with each name also split into words and mistyped.
_target_: runner.tasks.fuzzy_symbol.FuzzySymbol
size: 1000   # How many names to ask about. Each gives one item for each variant.
test_share: 0.25   # At most this share of the names is defined only in test code.
# How each name is asked: a list of exact, split, typo, qualified and absent. null is exact.
variants: [exact, split, typo]
languages: null   # A language, a list of them, or all. null is Python, or all if the corpus has no Python.
keep_generated: false   # true also asks about generated, minified and vendored files.
