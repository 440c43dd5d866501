# A small built-in project in Python and JavaScript, for trying ctxbench out. Needs no download.
_target_: runner.corpora.toy.Toy
include: null   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
