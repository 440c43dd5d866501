# The .py files of Django 5.2, tests included.
_target_: runner.corpora.pypi.Pypi
package: django
version: "5.2"
sha256: 1a47f7a7a3d43ce64570d350e008d2949abe8c7e21737b351b6a1611277c6d89
include: ["*.py"]
exclude: null
