# A folder on this machine, without the untracked files that its .gitignore files exclude.
_target_: runner.corpora.local.Local
path: ???   # The folder. It is only read.
include: null   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
