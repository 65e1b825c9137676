"""A case that the caller steps."""

import contextlib
import math
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import Backend, Case, Transport, checked_name, checked_setup, path_bytes, whole_number
from ._arrays import describe, on_host
from ._errors import InputError, RunError, warn
from ._progress import Progress, ProgressChoice, ProgressDisplay
from ._samples import Rows, Samples
from ._turns import Turn, leave_if_exiting, turn_for
from ._view import View


class Solver:
    """A case that has been loaded and compiled, and holds its initial values. It writes no file unasked.

    On several ranks, all make the same calls in the same order.

    Args:
        case: A path, TOML text, or a dict of the same shape in which an array may stand for a file.
        set: Values for dotted keys, such as ``{"time.steps": 10}``.
        comm: An mpi4py communicator. By default the launcher's world, or this process alone.
        backend: "auto" takes a GPU if there is one.
        device: This rank's CUDA device. By default that of its place on its host.
        transport, split, depth, threads: As the flags of ``halocline run``. `split` is a dict by axis.

    Raises:
        InputError: The case or an argument is wrong.
    """

    def __init__(
        self,
        case: Case,
        set: Mapping[str, Any] | None = None,
        comm: Any = None,
        backend: Backend = "auto",
        device: int | None = None,
        *,
        transport: Transport = "auto",
        split: Mapping[str, int] | None = None,
        depth: int | None = None,
        threads: int | None = None,
    ) -> None:
        setup = checked_setup(case, set, comm, backend, device, transport, split, depth, threads)
        self._given_arrays = setup.arrays
        self._turn = Turn()
        self._samples: dict[str, Samples] = {}
        self._has_given_views = False
        with turn_for(files=True):
            self._solver: _core.Solver | None = _core.Solver(setup)
        for message in self._solver.take_warnings():
            warn(message)

    @contextlib.contextmanager
    def _using(self, *, files: bool = False) -> Iterator[_core.Solver]:
        messages: list[str] = []
        try:
            with self._turn(), turn_for(files=files):
                if self._solver is None:
                    raise RunError("the solver has been closed")
                try:
                    yield self._solver
                finally:
                    messages = self._solver.take_warnings()
        finally:
            for message in messages:
                warn(message)

    def advance(self, steps: int = 1, *, progress: ProgressChoice = None) -> None:
        """Takes so many steps, past the case's last one too. Other threads run meanwhile.

        Ctrl-C stops it after a whole step, from which it can go on.

        Args:
            progress: Whether to show a bar, or a function to call with a `Progress`. By default a notebook
                gets a bar if the steps take a while.

        Raises:
            NonFiniteError: A field has a NaN or an infinity. That is checked every 500 steps or so, and
                at the case's last step.
            RunError: A solve did not converge.
        """
        steps = whole_number(steps, "the number of steps", 0, 2**50)
        display = ProgressDisplay(progress, delay=0.3)

        def show(fields: tuple[Any, ...]) -> None:
            leave_if_exiting()
            display.show(Progress(*fields))

        with contextlib.closing(display), self._using() as solver:
            first_step, first_time, start = solver.step(), solver.time(), time.perf_counter()
            if not solver.advance(steps, show):
                raise KeyboardInterrupt("another rank was interrupted")
            if display.is_showing:
                seconds, step = time.perf_counter() - start, solver.step()
                rate = 1e-9 * math.prod(solver.grid().size) * steps / seconds
                display.show(Progress(first_step, step, step, seconds, rate, first_time, solver.time(), 0))

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A copy of this rank's block, in the case's precision and the order (z, y, x).

        The name is of a field, its "u[t-1]", or a derived value in `output.fields`. Components come first.
        """
        with self._using() as solver:
            array = np.empty(solver.shape(checked_name(name)), _dtype_of(solver))
            solver.read(name, describe(array))
            return array

    def __setitem__(self, name: str, values: object) -> None:
        """Replaces this rank's block by an array of the same shape, from any library, or by one number."""
        array = on_host(values, f"the value for {checked_name(name)!r}")
        if self._has_given_views and array.base is not None:
            array = array.copy()  # it may be the field itself, turned round
        with self._using() as solver:
            solver.write(name, describe(array if array.ndim else np.broadcast_to(array, solver.shape(name))))

    def __contains__(self, name: object) -> bool:
        try:
            with self._using() as solver:
                solver.shape(checked_name(name))
        except InputError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def view(self, name: str) -> View:
        """A field's own memory, with no copy. A component is named by itself, as "v_x"."""
        with self._using() as solver:
            self._has_given_views = True
            return View(solver.view(checked_name(name)))

    @property
    def parameters(self) -> "Parameters":
        """The case's parameters, which can be assigned."""
        return Parameters(self)

    def diagnostics(self) -> dict[str, float]:
        """The case's diagnostics as they are now, the same on all ranks."""
        with self._using() as solver:
            return solver.diagnostics()

    def probes(self) -> dict[str, NDArray[np.float64]]:
        """Each probe's samples from step 0 on, of shape (samples, points), the same on all ranks."""
        with self._using() as solver:
            return {name: kept.values.so_far() for name, kept in self._take_samples(solver).items()}

    def probe_times(self) -> dict[str, NDArray[np.float64]]:
        """The times of those samples."""
        with self._using() as solver:
            return {name: kept.times.so_far() for name, kept in self._take_samples(solver).items()}

    def _take_samples(self, solver: _core.Solver) -> dict[str, Samples]:
        for name, first, points, times, values in solver.take_probes():
            kept = self._samples.setdefault(name, Samples(Rows(), Rows(points)))
            kept.times.put(first, times)
            kept.values.put(first, values)
        return self._samples

    def write_snapshot(self, path: str | os.PathLike[str]) -> None:
        """Creates or replaces an HDF5 file of `output.fields`."""
        with self._using(files=True) as solver:
            solver.write_snapshot(path_bytes(path, "a snapshot's name"))

    def coordinates(self, name: str | None = None) -> dict[str, NDArray[np.float64]]:
        """Where the values of this rank's block sit, by axis in array order. A name adds its staggering."""
        with self._using() as solver:
            field = "" if name is None else checked_name(name)
            axes = reversed(range(solver.dimensions()))
            return {"xyz"[axis]: np.frombuffer(solver.coordinates(field, axis)).copy() for axis in axes}

    @property
    def step(self) -> int:
        """The number of steps so far."""
        with self._using() as solver:
            return solver.step()

    @property
    def time(self) -> float:
        """The case's own time."""
        with self._using() as solver:
            return solver.time()

    @property
    def dt(self) -> float:
        """The length of a step; of the last one, if they adapt."""
        with self._using() as solver:
            return solver.dt()

    @property
    def fields(self) -> tuple[str, ...]:
        """The names that can be read."""
        with self._using() as solver:
            return tuple(solver.fields())

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the whole grid, in the order (z, y, x)."""
        with self._using() as solver:
            return tuple(reversed(solver.grid().size[: solver.dimensions()]))

    @property
    def block(self) -> tuple[slice, ...]:
        """This rank's part of the grid, as in ``solver["u"] = whole[solver.block]``. It may be empty."""
        with self._using() as solver:
            first, size = solver.block().first, solver.block().size
            return tuple(slice(first[k], first[k] + size[k]) for k in reversed(range(solver.dimensions())))

    @property
    def dtype(self) -> np.dtype[Any]:
        """The case's precision."""
        with self._using() as solver:
            return _dtype_of(solver)

    @property
    def backend(self) -> str:
        """Where it runs: "cuda", "cpu" or "reference"."""
        with self._using() as solver:
            return solver.backend()

    def close(self) -> None:
        """Frees the memory now, but for that of views which are still in use."""
        with self._turn():
            self._solver = None
            self._given_arrays = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Solver cannot be copied or pickled; send its case and its arrays")

    def __repr__(self) -> str:
        if self._solver is None:
            return "<halocline.Solver, closed>"
        return f"<halocline.Solver of {', '.join(self.fields)}, shape {self.shape}, at step {self.step}>"


def _dtype_of(solver: _core.Solver) -> np.dtype[Any]:
    return np.dtype(np.float32 if solver.precision() == "f32" else np.float64)


class Parameters(Mapping[str, float]):
    """A solver's parameters that are one number.

    A new value holds from the next step on, as do `dt` and the parameters that depend on it. The kernels
    stay as they are, unless the value shapes the program, as an offset does.
    """

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def _values(self) -> dict[str, float]:
        with self._solver._using() as solver:
            return solver.parameters()

    def __getitem__(self, name: str) -> float:
        return self._values()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values())

    def __len__(self) -> int:
        return len(self._values())

    def __setitem__(self, name: str, value: float) -> None:
        self.update({name: value})

    def update(self, values: Mapping[str, float] | None = None, /, **more: float) -> None:
        """Changes several at once, or none if any is refused."""
        numbers = {}
        for name, value in {**(values or {}), **more}.items():
            number = on_host(value, f"the parameter {checked_name(name)!r}")
            if number.shape != () or number.dtype.kind not in "buif":
                raise InputError(f"the parameter {name!r} is one real number, and not {value!r:.60}")
            numbers[name] = float(number)
        with self._solver._using(files=True) as solver:
            solver.set_parameters(numbers)

    def __repr__(self) -> str:
        return repr(self._values())
