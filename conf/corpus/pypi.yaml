# Any release of a Python package, from your package index.
_target_: runner.corpora.pypi.Pypi
package: ???   # The package's name.
version: ???   # The release's version.
sha256: null   # The hash that the download must have. null trusts the one that the index publishes.
include: null   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
