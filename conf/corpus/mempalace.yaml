# The .py files of mempalace 3.3.2, tests included.
_target_: runner.corpora.pypi.Pypi
package: mempalace   # The package's name.
version: "3.3.2"   # The release's version.
# The hash that the download must have. null trusts the one that the index publishes.
sha256: c8087814b9db2026b945660549f9458a87d8f9b9eda6587a9b52c3c03928acb8
include: ["*.py"]   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
