# The .py files of Flask 3.1.3, tests included.
_target_: runner.corpora.pypi.Pypi
package: flask   # The package's name.
version: "3.1.3"   # The release's version.
# The hash that the download must have. null trusts the one that the index publishes.
sha256: 0ef0e52b8a9cd932855379197dd8f94047b359ca0a78695144304cb45f87c9eb
include: ["*.py"]   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
