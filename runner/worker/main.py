"""The worker's entry point: serves the launcher's calls, and exits when the launcher does."""

import faulthandler
import fcntl
import os
import signal
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from operator import attrgetter

from runner.contract import Broken, Unavailable
from runner.worker.meter_client import MeterClient
from runner.worker.replies import plain_text
from runner.worker.worker import Worker


def exit_with_launcher() -> None:
    """Kills this process group when standard input closes, which happens however the launcher dies."""
    launcher_pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    if sys.platform == "linux":
        # Have the kernel kill the group, since a thread cannot run while native code holds the GIL.
        fcntl.fcntl(launcher_pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(launcher_pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(launcher_pipe, fcntl.F_SETFL, os.O_ASYNC)
        return

    def kill_group_on_close() -> None:
        os.read(launcher_pipe, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=kill_group_on_close, daemon=True).start()


def serve(descriptor: int) -> None:
    faulthandler.enable()
    exit_with_launcher()
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    worker = Worker(MeterClient(connection))
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            os.killpg(0, signal.SIGKILL)
        try:
            value = attrgetter(method)(worker)(*arguments)
            outcome = "ok"
        except Unavailable as error:
            outcome = "unavailable"
            value = plain_text(error)
        except Broken as error:
            outcome = "timeout" if error.status == "timeout" else "crash"
            value = plain_text(error)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            outcome = "error"
            value = plain_text(f"{type(error).__name__}: {error}")
        connection.send((outcome, value, worker.elapsed_ms))
