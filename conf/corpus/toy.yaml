# An embedded lending library in Python and JavaScript. Needs no download.
_target_: runner.corpora.toy.Toy
include: null
exclude: null
