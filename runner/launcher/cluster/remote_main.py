"""Runs one cell in a fresh process on a Dask worker, if the worker's code matches the fingerprint."""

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


def _environment_differences(fingerprint: Mapping[str, Any]) -> Iterator[str]:
    if measuring_code() != fingerprint["runner"]:
        yield "its ctxbench has different code"
    installed = {"Python": platform.python_version(), **library_versions()}
    expected = {"Python": fingerprint["python"], **fingerprint["libraries"]}
    for name, version in expected.items():
        if installed.get(name) != version:
            yield f"it has {name} {installed.get(name)}, not {version}"


def _load_cell(job: RemoteJob, folder: Path) -> Cell:
    """Raises `InputError` if this worker cannot run the cell exactly as its fingerprint describes."""

    def read_payload(digest: str) -> bytes:
        data = (folder / digest).read_bytes()
        if bytes_digest(data) != digest:
            raise InputError("an input was damaged in transit")
        return data

    if differences := list(_environment_differences(job.fingerprint)):
        raise InputError("; ".join(differences))
    modules_digest, *input_digests = job.digests
    _install_user_modules(pickle.loads(read_payload(modules_digest)), folder / "modules")
    cell = deserialize_cell(input_digests, read_payload)
    if has_changed(cell.fingerprint, cell.config):
        raise InputError("it has different code for the arm, or lacks a file that the arm's settings name")
    if cell.tool:
        _check_same_tool(cell)
    return cell


def _install_user_modules(files: Mapping[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    sys.path.append(str(folder))
    search_working_folder_last()


def _check_same_tool(cell: Cell) -> None:
    tools = list(check_adapter_settings([cell.point]).values())
    if tools == [cell.tool]:
        return
    if isinstance(tools[0], str):
        # The tool is unavailable here, and this is the reason.
        raise InputError(tools[0])
    raise InputError("it has another version of the tool")


def main(folder: Path) -> None:
    exit_with_launcher()
    job = RemoteJob(**json.loads((folder / "order.json").read_bytes()))
    try:
        cell = _load_cell(job, folder)
    except InputError as error:
        sys.exit(str(error))
    (folder / "accepted").touch()
    run_cell(cell, folder / "outputs", job.contended, threading.Event(), lambda: None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
