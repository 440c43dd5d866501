# 64 embedded tools in 8 namespaces, with 200 model-labelled queries. Needs no download.
_target_: runner.corpora.catalogs.toy.ToyTools
size: null   # exactly this many tools, the gold among them; null is the catalog as it is
distractors: []   # catalogs, by name or path, to fill up from before synthetic tools
