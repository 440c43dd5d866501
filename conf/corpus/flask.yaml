# The .py files of Flask 3.1.3, tests included.
_target_: runner.corpora.pypi.Pypi
package: flask
version: "3.1.3"
sha256: 0ef0e52b8a9cd932855379197dd8f94047b359ca0a78695144304cb45f87c9eb
include: ["*.py"]
exclude: null
