"""Connects to the user's Dask cluster, or starts a local one on the loopback interface."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from runner.errors import InputError, one_line
from runner.execution.settings import Cluster
from runner.launcher.cluster import dask_task

_CONNECT_SECONDS = 15


@contextmanager
def dask_client(cluster: Cluster, cell_count: int) -> Iterator[Any]:
    try:
        import cloudpickle
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise InputError('launcher=dask needs an extra: pip install ".[dask]"') from error
    cloudpickle.register_pickle_by_value(dask_task)
    with ExitStack() as stack:
        address = cluster.address
        if not address:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            local_cluster = LocalCluster(
                n_workers=cluster.workers or min(cell_count, os.cpu_count() or 1),
                threads_per_worker=1,
                # Without a host, Dask opens a socket to an outside address to learn its own.
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                local_directory=scratch,
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(local_cluster)
        try:
            client = Client(address, timeout=min(cluster.wait, _CONNECT_SECONDS), set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"launcher.address: no Dask scheduler at {address}: {one_line(error)}"
            ) from error
        yield stack.enter_context(client)
