"""What Halocline raises and warns of. The messages are those of the command."""

import inspect
import warnings


class Error(Exception):
    """The base of Halocline's errors."""


class InputError(Error, ValueError):
    """The case, a file or an argument is wrong. The command ends with status 2 for these."""


class RunError(Error, RuntimeError):
    """A run failed, as on a full disk or when a solve does not converge. The command's status is 1."""


class NonFiniteError(RunError, FloatingPointError):
    """A field or the time step became NaN or infinite. The command's status is 3."""


class HaloclineWarning(UserWarning):
    """What the command prints as a warning."""


def warn(message: str) -> None:
    """The warning points at the line that called Halocline."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("halocline", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HaloclineWarning, stacklevel=level)


for _class in (Error, InputError, RunError, NonFiniteError, HaloclineWarning):
    _class.__module__ = "halocline"
