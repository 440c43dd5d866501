# 64 built-in tools in 8 namespaces, with 200 model-labelled queries. Needs no download.
_target_: runner.corpora.catalogs.toy.ToyTools
size: null   # Ask on a catalog of exactly this many tools, up to 10,000. null leaves the catalog as it is.
distractors: []   # Catalogs, by name or path, that fill up one that is too small. Synthetic tools come next.
