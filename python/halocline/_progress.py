"""Progress bars, for notebooks and terminals."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from ._errors import InputError


class Progress(NamedTuple):
    """How far `run` or `Solver.advance` has come. Only adaptive steps to a time have an `end`."""

    first_step: int
    step: int
    last_step: int
    seconds: float
    gcells_per_second: float
    first_time: float
    time: float
    end: float

    @property
    def fraction(self) -> float:
        """From 0 to 1, of the part that this call has to do."""
        if self.end > self.first_time:
            return (self.time - self.first_time) / (self.end - self.first_time)
        return (self.step - self.first_step) / max(1, self.last_step - self.first_step)

    def __str__(self) -> str:
        goal = f", t = {self.time:.4g} of {self.end:g}" if self.end > 0 else f" of {self.last_step}"
        return f"step {self.step}{goal} ({self.fraction:.0%}), {self.gcells_per_second:.4g} Gcell/s"


ProgressChoice: TypeAlias = bool | Callable[[Progress], object] | None


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _NotebookBar:
    def __init__(self) -> None:
        self._output: Any = None

    def __call__(self, progress: Progress) -> None:
        bar = f'<progress value="{progress.fraction:.4f}" max="1"></progress> {progress}'
        forms = {"text/html": bar, "text/plain": str(progress)}
        if self._output is None:
            self._output = sys.modules["IPython"].display.display(forms, raw=True, display_id=True)
        else:
            self._output.update(forms, raw=True)


def _write_line(progress: Progress) -> None:
    print(f"\r{progress!s:<70}", end="", file=sys.stderr, flush=True)


class ProgressDisplay:
    """A bar that nobody asked for appears only after `delay` seconds."""

    def __init__(self, choice: object, delay: float) -> None:
        self._delay = delay if choice is None else 0.0
        self._listener: Callable[[Progress], object] | None = None
        self.latest: Progress | None = None
        if callable(choice):
            self._listener = choice
        elif choice is not None and not isinstance(choice, bool):
            raise InputError(f"progress is True, False, None or a function, and not {choice!r:.60}")
        elif choice is not False and _is_in_notebook():
            self._listener = _NotebookBar()
        elif choice:
            self._listener = _write_line

    @property
    def is_showing(self) -> bool:
        return self._listener is not None and (self.latest is not None or self._delay == 0)

    def show(self, progress: Progress) -> None:
        if self._listener is not None and progress.seconds >= self._delay:
            self.latest = progress
            self._listener(progress)

    def close(self) -> None:
        if self._listener is _write_line and self.latest is not None:
            print(file=sys.stderr)
