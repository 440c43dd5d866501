"""Opens whichever a user names: a stored run or an artifact."""

import os
from collections.abc import Collection

from runner.analysis.artifacts.verify import open_verified
from runner.analysis.database import connect
from runner.errors import InputError
from runner.io.duck import Connection
from runner.io.folders import existing_path


def open_results(name: str | None, verdicts: bool = True, views: Collection[str] | None = None) -> Connection:
    if name is None or not (os.path.isfile(name) or "/" in name or name.endswith((".json", ".gz"))):
        return connect(name, None, verdicts, views)
    path = existing_path("artifact", name)
    # An output folder stands for its latest run.
    return connect(None, path.absolute(), verdicts, views) if path.is_dir() else open_verified(path)


def one_run(name: str | None) -> str | None:
    if name == "all":
        raise InputError("this command takes one run; 'all' is for sql")
    return name
