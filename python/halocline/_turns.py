"""How threads take turns in the library, and leave it before the interpreter ends."""

import atexit
import contextlib
import os
import threading
from collections.abc import Iterator

from . import _core
from ._errors import RunError

_idle = threading.Condition()
_callers: list[int] = []
_exiting_thread: int | None = None


class Turn:
    """A lock that refuses the thread that has it, as a callback or a signal handler would be."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_taken = False

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._is_taken:
                raise RunError("Halocline was called from within one of its own calls")
            try:
                self._is_taken = True
                with _counted():
                    yield
            finally:
                self._is_taken = False


_shared_turn = Turn()


def turn_for(*, files: bool) -> contextlib.AbstractContextManager[None]:
    """HDF5 takes one thread at a time, and so does an MPI that was started without threads."""
    _core.start_mpi()
    return _shared_turn() if files or not _core.mpi_allows_threads() else contextlib.nullcontext()


def leave_if_exiting() -> None:
    if _exiting_thread not in (None, threading.get_ident()):
        raise SystemExit


@contextlib.contextmanager
def _counted() -> Iterator[None]:
    caller = threading.get_ident()
    with _idle:
        leave_if_exiting()
        _callers.append(caller)
    try:
        yield
    finally:
        with _idle:
            _callers.remove(caller)
            _idle.notify_all()


@atexit.register
def _wait_for_daemon_threads() -> None:
    """One that went on stepping would crash when MPI and the interpreter end under it."""
    global _exiting_thread
    with _idle:
        _exiting_thread = threading.get_ident()
        _idle.wait_for(lambda: set(_callers) <= {_exiting_thread}, timeout=60)


def _forget_other_threads() -> None:
    global _idle, _shared_turn
    _idle, _shared_turn = threading.Condition(), Turn()
    _callers[:] = [caller for caller in _callers if caller == threading.get_ident()]


os.register_at_fork(before=_core.end_idle_threads, after_in_child=_forget_other_threads)
