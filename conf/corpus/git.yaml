# One commit of a git repository, by URL or path.
_target_: runner.corpora.git.Git
url: ???
rev: HEAD
include: null   # null takes every source file
exclude: null
