"""Stencils and convolutions on GPUs and CPUs, on any number of MPI ranks.

`Solver` steps a case on arrays, `run` does what the command does, and `open` reads the results.
`ndimage` has the filters.
"""

from . import _core, _mpi, ndimage
from ._errors import Error, HaloclineWarning, InputError, NonFiniteError, RunError
from ._open import open
from ._progress import Progress
from ._run import Outcome, run
from ._solver import Parameters, Solver
from ._view import View

__all__ = [
    "Error",
    "HaloclineWarning",
    "InputError",
    "NonFiniteError",
    "Outcome",
    "Parameters",
    "Progress",
    "RunError",
    "Solver",
    "View",
    "ndimage",
    "open",
    "run",
]
__version__: str = _core.version

_mpi.abort_job_after_uncaught_exception()
