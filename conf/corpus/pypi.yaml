# Any release on your package index.
_target_: runner.corpora.pypi.Pypi
package: ???
version: ???
sha256: null    # null trusts the hash that the index publishes
include: null   # null takes every source file
exclude: null
