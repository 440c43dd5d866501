"""Opens the results that a user names, which may be a stored run, an artifact or an output folder."""

import os
from collections.abc import Collection

from runner.analysis.artifacts.verify import open_verified
from runner.analysis.database import connect
from runner.errors import InputError
from runner.io.duck import Connection
from runner.io.folders import existing_path


def open_results(name: str | None, verdicts: bool = True, views: Collection[str] | None = None) -> Connection:
    if name is None or not _looks_like_path(name):
        return connect(name, None, verdicts, views)
    path = existing_path("artifact", name)
    if path.is_dir():
        # An output folder means its latest run.
        return connect(None, path.absolute(), verdicts, views)
    return open_verified(path)


def _looks_like_path(name: str) -> bool:
    return os.path.isfile(name) or "/" in name or name.endswith((".json", ".gz"))


def require_single_run(name: str | None) -> str | None:
    if name == "all":
        raise InputError("this command takes one run, and 'all' works only with sql; give a run's id")
    return name
