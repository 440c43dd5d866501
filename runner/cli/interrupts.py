"""Makes sure that Ctrl-C reaches the command as a KeyboardInterrupt.

Python raises it wherever the program happens to be. A finaliser would ignore it, and a library that is being
imported may swallow it or turn it into an ImportError. In both places it is put off for a moment.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_RETRY_SECONDS = 0.02
# An import that takes longer than this many retries is interrupted after all, as it is by a second Ctrl-C.
_MAX_RETRIES = 100
# A CI job's time limit or a closed terminal ends a sweep as cleanly as Ctrl-C does.
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Handler:
    def __init__(self) -> None:
        self.has_raised = False
        self._retries = 0

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        is_pressed_again = self._retries > 0 and number != signal.SIGALRM
        if _is_importing(frame) and self._retries < _MAX_RETRIES and not is_pressed_again:
            self._retries += 1
            self._retry_soon()
            return
        signal.setitimer(signal.ITIMER_REAL, 0)
        self.has_raised = True
        raise KeyboardInterrupt

    def on_ignored_exception(self, event: "sys.UnraisableHookArgs") -> None:
        if issubclass(event.exc_type, KeyboardInterrupt):
            self._retry_soon()
        else:
            sys.__unraisablehook__(event)

    def _retry_soon(self) -> None:
        signal.signal(signal.SIGALRM, self.on_signal)
        signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


@contextmanager
def reliable_interrupts() -> Iterator[None]:
    """For the whole life of a process. Afterwards a signal ends it at once, without a traceback."""
    handler = _Handler()
    # A signal that the caller ignores, as `nohup` does, stays ignored.
    numbers = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    sys.unraisablehook = handler.on_ignored_exception
    for number in numbers:
        signal.signal(number, handler.on_signal)
    try:
        yield
    except Exception as error:
        if handler.has_raised:
            raise KeyboardInterrupt from error
        raise
    finally:
        seconds_to_retry, _ = signal.setitimer(signal.ITIMER_REAL, 0)
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
    if seconds_to_retry:
        raise KeyboardInterrupt
