"""Living beside mpi4py."""

import atexit
import contextlib
import sys
from types import TracebackType

from . import _core
from ._errors import InputError


def handle_of(comm: object) -> int | None:
    """What `MPI_Comm_f2c` takes."""
    if comm is None:
        return None
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise InputError(f"comm is a communicator of mpi4py's, and not {comm!r:.60}")
    is_shared = mpi.Is_initialized() == _core.has_mpi_started()
    _core.start_mpi()
    if not is_shared or _core.mpi_version().split()[-1] not in mpi.Get_library_version():
        raise InputError(
            f"mpi4py uses another MPI library than Halocline, which has {_core.mpi_version()}; "
            "build both with the same one"
        )
    return int(comm.py2f())


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    _core.abort_other_ranks(1)


def abort_job_after_uncaught_exception() -> None:
    """mpi4py would end MPI in order, and so wait for ranks that may be waiting for this one."""
    earlier = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not hasattr(sys, "ps1") and not sys.flags.inspect:
            atexit.register(_abort)
        earlier(kind, error, trace)

    sys.excepthook = hook
