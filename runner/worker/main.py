"""The life of an arm's process: answer the launcher's calls, and end when it does."""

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
    """Standard input closes when the launcher dies, even by SIGKILL."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    if sys.platform == "linux":
        # The kernel then kills the group itself. A thread could not, while native code holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        return

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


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
            outcome, value = "ok", attrgetter(method)(worker)(*arguments)
        except Unavailable as error:
            outcome, value = "unavailable", plain_text(error)
        except Broken as error:
            outcome, value = "timeout" if error.status == "timeout" else "crash", plain_text(error)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            outcome, value = "error", plain_text(f"{type(error).__name__}: {error}")
        connection.send((outcome, value, worker.elapsed_ms))
