# The files under src/ in pytest's git history up to August 2026, for task=commits.
_target_: runner.corpora.git.Git
url: https://github.com/pytest-dev/pytest.git   # The repository's URL or path.
rev: df87db7b0462fb764ef73fa00561adf8ad047572   # The commit, branch or tag.
include: ["src/**/*.py"]   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
