"""The task that Dask runs. It is sent by value, and must not import the worker's own copy of ctxbench."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

_POLL_SECONDS = 0.2


def run_on_worker(job: dict[str, Any], *payloads: bytes) -> dict[str, Any]:
    """Returns one key: the finished cell's `files`, or why the worker is `refused` or the attempt `lost`."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).absolute()
        (folder / "order.json").write_text(json.dumps(job), encoding="utf-8")
        for digest, data in zip(job["digests"], payloads, strict=True):
            (folder / digest).write_bytes(data)
        with (
            (folder / "log").open("wb") as log,
            # The process exits when its stdin closes: if the task is cancelled or the worker dies.
            subprocess.Popen(
                [sys.executable, "-P", "-B", "-m", "runner.launcher.cluster.remote_main", str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=job["cwd"] if os.path.isdir(job["cwd"]) else folder,
                start_new_session=True,
            ) as process,
        ):
            while process.returncode is None and task.state != "cancelled":
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        cell_folder = next(folder.glob("outputs/cells/*"), None)
        if process.returncode == 0 and cell_folder:
            return {"files": {path.name: path.read_bytes() for path in cell_folder.iterdir()}}
        output = (folder / "log").read_text(encoding="utf-8", errors="replace")
        last_line = output.strip().rpartition("\n")[2]
        reason = last_line[-500:] or "its process died"
        # The process creates this file just before it starts the cell.
        if (folder / "accepted").exists():
            return {"lost": reason}
        return {"refused": reason}
