# One commit of a git repository, by URL or path.
_target_: runner.corpora.git.Git
url: ???   # The repository's URL or path.
rev: HEAD   # The commit, branch or tag.
include: null   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
