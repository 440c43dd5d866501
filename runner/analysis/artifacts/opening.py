"""Opens the results that a user names, which may be a stored run, an artifact or an output folder."""

import os
from collections.abc import Collection
from pathlib import Path

from runner.analysis.artifacts.verify import open_verified
from runner.analysis.database import connect
from runner.errors import InputError
from runner.io.duck import Connection
from runner.io.folders import existing_path, output_folder
from runner.store.runs import choose_runs, run_ids


def open_results(name: str | None, verdicts: bool = True, views: Collection[str] | None = None) -> Connection:
    if name is None or not _looks_like_path(name):
        return connect(name, None, verdicts, views)
    path = existing_path("artifact", name)
    if path.is_dir():
        # An output folder means its latest run.
        return connect(None, path.absolute(), verdicts, views)
    return open_verified(path)


def find_stored_run(name: str | None) -> tuple[str, Path]:
    """Returns the id of the run that a user names, and the output folder that holds it."""
    outputs = output_folder()
    if name and _looks_like_path(name):
        outputs = existing_path("--run", name).absolute()
        if not outputs.is_dir():
            raise InputError(f"--run: {name!r} is a file; give a stored run's id, or an output folder")
        name = None
    (run_id,) = choose_runs(require_single_run(name), outputs)
    return run_id, outputs


def _looks_like_path(name: str) -> bool:
    if name not in ("latest", "all") and os.path.isdir(name):
        # A short name such as `a` may also be how a run's id ends. A folder that holds runs comes first.
        is_run_id = any(run.startswith(name) or run.endswith(name) for run in run_ids(output_folder()))
        return bool(run_ids(Path(name))) or not is_run_id
    return os.path.isfile(name) or "/" in name or name.endswith((".json", ".gz"))


def require_single_run(name: str | None) -> str | None:
    if name == "all":
        raise InputError("this command takes one run, and 'all' works only with sql; give a run's id")
    return name
