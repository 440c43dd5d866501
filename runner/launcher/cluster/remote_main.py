"""One cell in a fresh process on a worker, if everything there is as the cell's key says."""

import json
import pickle
import platform
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.execution.cell import Cell
from runner.io.code_hash import library_versions, measuring_code
from runner.io.digests import bytes_digest
from runner.launcher.cluster.serialization import RemoteJob, deserialize_cell
from runner.launcher.fingerprint import has_changed
from runner.launcher.preflight import check_adapter_settings
from runner.launcher.run_cell import run_cell
from runner.targets import search_working_folder_last
from runner.worker.main import exit_with_launcher


def _differences(printed: Mapping[str, Any]) -> Iterator[str]:
    if measuring_code() != printed["runner"]:
        yield "its ctxbench has different code"
    theirs = {"Python": platform.python_version(), **library_versions()}
    for name, version in {"Python": printed["python"], **printed["libraries"]}.items():
        if theirs.get(name) != version:
            yield f"it has {name} {theirs.get(name)}, not {version}"


def _accept(job: RemoteJob, folder: Path) -> Cell:
    def read(digest: str) -> bytes:
        if bytes_digest(data := (folder / digest).read_bytes()) != digest:
            raise InputError("an input was damaged on its way")
        return data

    if differences := list(_differences(job.fingerprint)):
        raise InputError("; ".join(differences))
    modules, *inputs = job.digests
    for name, data in pickle.loads(read(modules)).items():
        (folder / "modules" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "modules" / name).write_bytes(data)
    sys.path.append(str(folder / "modules"))
    search_working_folder_last()
    cell = deserialize_cell(inputs, read)
    if has_changed(cell.fingerprint, cell.config):
        raise InputError("it has different code for the arm, or lacks a file that the arm's settings name")
    if cell.tool and (found := [*check_adapter_settings([cell.point]).values()]) != [cell.tool]:
        raise InputError(found[0] if isinstance(found[0], str) else "it has another version of the tool")
    return cell


def main(folder: Path) -> None:
    exit_with_launcher()
    job = RemoteJob(**json.loads((folder / "order.json").read_bytes()))
    try:
        cell = _accept(job, folder)
    except InputError as error:
        sys.exit(str(error))
    (folder / "accepted").touch()
    run_cell(cell, folder / "outputs", job.contended, threading.Event(), lambda: None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
