"""A whole run, with its files."""

import contextlib
import dataclasses
import math
import numbers
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from ._arguments import Backend, Case, Transport, checked_setup, path_bytes
from ._errors import InputError, warn
from ._progress import Progress, ProgressChoice, ProgressDisplay
from ._turns import leave_if_exiting, turn_for

_STOPPED_EARLY = 75


@dataclasses.dataclass(frozen=True)
class Outcome:
    """How a run ended. It is true if the run has finished, and can be used as its directory's path."""

    directory: Path
    finished: bool
    step: int

    def __bool__(self) -> bool:
        return self.finished

    def __fspath__(self) -> str:
        return os.fspath(self.directory)


class Request(NamedTuple):
    """python/src/run.cpp reads this."""

    directory: bytes
    overwrite: bool
    resume: bool
    checksum: bool
    walltime: float | None
    stall_timeout: float


class Watcher:
    """What the library calls during a run."""

    def __init__(self, display: ProgressDisplay) -> None:
        self._display = display
        self._signal = 0

    def warn(self, message: str) -> None:
        warn(message)

    def show(self, fields: tuple[Any, ...]) -> None:
        self._display.show(Progress(*fields))

    def caught_signal(self) -> int:
        leave_if_exiting()
        return self._signal

    def _note(self, number: int, frame: object) -> None:
        self._signal = number

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Those by which a batch system asks a job to stop, where they would kill the process."""
        is_main = threading.current_thread() is threading.main_thread()
        taken = [
            n for n in (signal.SIGTERM, signal.SIGUSR1) if is_main and signal.getsignal(n) == signal.SIG_DFL
        ]
        try:
            for number in taken:
                signal.signal(number, self._note)
            yield
        finally:
            for number in taken:
                signal.signal(number, signal.SIG_DFL)


def _seconds(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} is a number of seconds above 0, and not {value!r:.60}")
    return float(value)


def run(
    case: Case,
    directory: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    set: Mapping[str, Any] | None = None,
    comm: Any = None,
    backend: Backend = "auto",
    device: int | None = None,
    transport: Transport = "auto",
    split: Mapping[str, int] | None = None,
    depth: int | None = None,
    threads: int | None = None,
    checksum: bool = False,
    walltime: float | None = None,
    stall_timeout: float = 300,
    progress: ProgressChoice = None,
) -> Outcome:
    """Steps a case to its end and writes its results, as ``halocline run`` does.

    The arguments that `Solver` has too mean the same here.

    Args:
        directory: For the results. By default the case's, which is "case.out" for text or a dict.
        resume: Go on from the last checkpoint, if there is one.
        overwrite: Replace earlier results.
        checksum: Put that of the final fields in run.json.
        walltime: Stop with a checkpoint, and a warning, within so many seconds of the call.
        stall_timeout: The seconds after which a rank that waits for the others ends the job.
        progress: Whether to show a bar, or a function that the first rank calls with a `Progress`. By
            default a notebook gets a bar.

    Raises:
        InputError, RunError, NonFiniteError: As the command ends with the statuses 2, 1 and 3.
        KeyboardInterrupt: After Ctrl-C, once a checkpoint has been written.
        SystemExit: The same after SIGTERM or SIGUSR1, with the status 75.
    """
    if resume and overwrite:
        raise InputError("give resume or overwrite, and not both")
    request = Request(
        b"" if directory is None else path_bytes(directory, "directory"),
        bool(overwrite),
        bool(resume),
        bool(checksum),
        None if walltime is None else _seconds(walltime, "walltime"),
        _seconds(stall_timeout, "stall_timeout"),
    )
    setup = checked_setup(case, set, comm, backend, device, transport, split, depth, threads)
    display = ProgressDisplay(progress, delay=0)
    watcher = Watcher(display)
    with contextlib.closing(display), turn_for(files=True), watcher.catching_signals():
        finished, stopped_by, step, written_to = _core.run(setup, request, watcher)
    outcome = Outcome(Path(os.fsdecode(written_to)), finished, step)
    if stopped_by == signal.SIGINT:
        raise KeyboardInterrupt("another rank was interrupted")
    if not finished:
        cause = signal.Signals(stopped_by).name if stopped_by else "the time limit"
        warn(f"stopped by {cause} at step {step}; resume=True goes on from there in {outcome.directory}")
    if stopped_by or watcher.caught_signal():
        raise SystemExit(_STOPPED_EARLY)
    return outcome
