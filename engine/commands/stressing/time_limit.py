"""Stops a run that has hung. A protocol that retries for ever is never stalled."""

import ctypes
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LEAST_CLEAN_UP_S = 1


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Interrupts the block after so long, and again until it is left.

    One interrupt may be lost: Python ignores it in a finalizer, and a bare `except` catches it.
    """
    is_main = threading.current_thread() is threading.main_thread()
    started_s = time.monotonic()
    try:
        with (_alarm if is_main else _timer)(seconds, max(seconds, _LEAST_CLEAN_UP_S)):
            yield
    except KeyboardInterrupt:
        if time.monotonic() - started_s < seconds:
            raise


@contextmanager
def _alarm(first_s: float, again_s: float) -> Iterator[None]:
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, first_s, again_s)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:  # The alarm may have struck just as it was being turned off.
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


@contextmanager
def _timer(first_s: float, again_s: float) -> Iterator[None]:
    """Signals reach only the main thread. This interrupts Python code in another."""
    target, is_over = ctypes.c_ulong(threading.get_ident()), threading.Event()

    def interrupt() -> None:
        wait_s = first_s
        while not is_over.wait(wait_s):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(KeyboardInterrupt))
            wait_s = again_s

    timer = threading.Thread(target=interrupt, daemon=True)
    try:
        try:
            timer.start()
            yield
        finally:
            is_over.set()
    finally:  # As in `_alarm`.
        is_over.set()
        timer.join()
