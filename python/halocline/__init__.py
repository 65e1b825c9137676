"""Stencils and convolutions on GPUs and CPUs, on any number of MPI ranks."""

from . import _core, _mpi
from ._errors import Error, HaloclineWarning, InputError, NonFiniteError, RunError

__all__ = ["Error", "HaloclineWarning", "InputError", "NonFiniteError", "RunError"]
__version__: str = _core.version

_mpi.abort_job_after_uncaught_exception()
