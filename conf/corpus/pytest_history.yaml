# The files under src/ in pytest's git history up to August 2026, for task=commits.
_target_: runner.corpora.git.Git
url: https://github.com/pytest-dev/pytest.git
rev: df87db7b0462fb764ef73fa00561adf8ad047572
include: ["src/**/*.py"]
exclude: null
