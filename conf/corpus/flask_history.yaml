# The files under src/ in Flask's git history up to 3.1.3, for task=commits.
_target_: runner.corpora.git.Git
url: https://github.com/pallets/flask.git
rev: 22d924701a6ae2e4cd01e9a15bbaf3946094af65
include: ["src/**/*.py"]
exclude: null
