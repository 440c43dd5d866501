# The .py files of the Django releases from before 92 SWE-bench Lite fixes, tests included.
_target_: runner.corpora.releases.Releases
package: django   # The package's name.
# The releases, each with its version and hash.
releases:
  - {version: "2.2", sha256: 7c3543e4fb070d14e10926189a7fcf42ba919263b7473dceaefce34d54e8a119}
  - {version: "3.0", sha256: d98c9b6e5eed147bc51f47c014ff6826bd1ab50b166956776ee13db5a58804ae}
  - {version: "3.1", sha256: 2d390268a13c655c97e0e2ede9d117007996db692c1bb93eabebd4fb7ea7012b}
  - {version: "3.2", sha256: 21f0f9643722675976004eb683c55d33c05486f94506672df3d6a141546f389d}
  - {version: "4.0", sha256: d5a8a14da819a8b9237ee4d8c78dfe056ff6e8a7511987be627192225113ee75}
  - {version: "4.1", sha256: 032f8a6fc7cf05ccd1214e4a2e21dfcd6a23b9d575c6573cacc8c67828dbe642}
  - {version: "4.2", sha256: c36e2ab12824e2ac36afa8b2515a70c53c7742f0d6eaefa7311ec379558db997}
  - {version: "5.0", sha256: 7d29e14dfbc19cb6a95a4bd669edbde11f5d4c6a71fdaa42c2d40b6846e807f7}
include: ["*.py"]   # Globs, in .gitignore syntax, of the text files to take. null takes every source file.
exclude: null   # Globs, in .gitignore syntax, of the files to leave out.
