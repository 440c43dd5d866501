# The files under src/ in Flask's git history up to 3.1.3, for task=commits.
_target_: runner.corpora.git.Git
url: https://github.com/pallets/flask.git   # The repository's URL or path.
rev: 22d924701a6ae2e4cd01e9a15bbaf3946094af65   # The commit, branch or tag.
include: ["src/**/*.py"]   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
