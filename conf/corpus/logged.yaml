# For task=lookups: the folder that each logged conversation worked in, at its commit if known.
_target_: runner.corpora.logged.Logged
include: null   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
