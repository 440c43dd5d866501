"""What Dask runs on a worker. It is sent by value, so it must not import ctxbench, which may differ there."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

_POLL_SECONDS = 0.2


def run_on_worker(order: dict[str, Any], *payloads: bytes) -> dict[str, Any]:
    """The finished cell's `files`, or why the worker was `refused` or the attempt was `lost`."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).absolute()
        (folder / "order.json").write_text(json.dumps(order), encoding="utf-8")
        for digest, data in zip(order["digests"], payloads, strict=True):
            (folder / digest).write_bytes(data)
        with (
            (folder / "log").open("wb") as log,
            # It ends when its standard input closes: when the task is cancelled, or the worker dies.
            subprocess.Popen(
                [sys.executable, "-P", "-B", "-m", "runner.launcher.cluster.remote_main", str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=order["cwd"] if os.path.isdir(order["cwd"]) else folder,
                start_new_session=True,
            ) as guest,
        ):
            while guest.returncode is None and task.state != "cancelled":
                with suppress(subprocess.TimeoutExpired):
                    guest.wait(_POLL_SECONDS)
        if guest.returncode == 0 and (cell := next(folder.glob("outputs/cells/*"), None)):
            return {"files": {path.name: path.read_bytes() for path in cell.iterdir()}}
        said = (folder / "log").read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        # Without the mark, it did not get as far as starting the cell.
        return {"lost" if (folder / "accepted").exists() else "refused": said[-500:] or "its process died"}
