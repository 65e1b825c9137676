"""Keeps an exception on one rank from leaving the others waiting."""

import atexit
import contextlib
import sys
from types import TracebackType

from . import _core


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    _core.abort_other_ranks(1)


def abort_job_after_uncaught_exception() -> None:
    """mpi4py would end MPI in order, which waits for all ranks."""
    earlier = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not hasattr(sys, "ps1") and not sys.flags.inspect:
            atexit.register(_abort)
        earlier(kind, error, trace)

    sys.excepthook = hook
