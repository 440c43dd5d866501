# The .py files of mempalace 3.3.2, tests included.
_target_: runner.corpora.pypi.Pypi
package: mempalace
version: "3.3.2"
sha256: c8087814b9db2026b945660549f9458a87d8f9b9eda6587a9b52c3c03928acb8
include: ["*.py"]
exclude: null
