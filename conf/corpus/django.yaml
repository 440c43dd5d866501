# The .py files of Django 5.2, tests included.
_target_: runner.corpora.pypi.Pypi
package: django   # The package's name.
version: "5.2"   # The release's version.
# The hash that the download must have. null trusts the one that the index publishes.
sha256: 1a47f7a7a3d43ce64570d350e008d2949abe8c7e21737b351b6a1611277c6d89
include: ["*.py"]   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
