"""From SciPy's arguments to a filter for the C++ library."""

import enum
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arrays import on_host
from .._errors import InputError

Ints: TypeAlias = int | Sequence[int]
Floats: TypeAlias = float | Sequence[float]
Modes: TypeAlias = str | Sequence[str]


class ArgumentError(InputError, RuntimeError):
    """SciPy raises a RuntimeError for these. Programs match its messages, so ours have their key words."""


class AxisError(InputError, getattr(np, "exceptions", np).AxisError):  # type: ignore[misc]
    """NumPy's, which is an IndexError too."""


class Kind(enum.IntEnum):
    """As `FilterKind`."""

    CORRELATE = 0
    CONVOLVE = enum.auto()
    GAUSSIAN = enum.auto()
    GAUSSIAN_LAPLACE = enum.auto()
    GRADIENT_MAGNITUDE = enum.auto()
    UNIFORM = enum.auto()
    LAPLACE = enum.auto()
    SOBEL = enum.auto()
    PREWITT = enum.auto()
    MINIMUM = enum.auto()
    MAXIMUM = enum.auto()
    MEDIAN = enum.auto()
    THRESHOLD = enum.auto()
    DECONVOLVE = enum.auto()


class Axis(NamedTuple):
    """As `FilterAxis`."""

    axis: int
    mode: int
    size: int = 1
    origin: int = 0
    sigma: float = 0.0
    order: int = 0
    radius: int | None = None


class Spec(NamedTuple):
    """As `FilterSpec`, but the weights and `cval` may still be complex."""

    kind: Kind
    axes: list[Axis]
    cval: Any = 0.0
    weights: NDArray[Any] = np.empty(0)
    truncate: float = 4.0
    threshold: float = 0.0
    iterations: int = 1
    is_line: bool = False


_MODES = {"reflect": 0, "mirror": 1, "nearest": 2, "wrap": 3, "constant": 4}
_MODES |= {"grid-mirror": 0, "grid-wrap": 3, "grid-constant": 4}


def whole_number(value: Any) -> int:
    number = operator.index(value)
    if abs(number) >= 1 << 31:
        raise InputError(f"{number} is far too large for a filter")
    return number


def _mode(name: Any) -> int:
    if not isinstance(name, str) or name not in _MODES:
        raise ArgumentError(f"boundary mode not supported: {name!r} is none of {', '.join(_MODES)}")
    return _MODES[name]


def _radius(value: Any) -> int | None:
    if value is not None and not (isinstance(value, int | np.integer) and value >= 0):
        raise InputError(f"Radius must be a nonnegative integer, and not {value!r}")
    return None if value is None else whole_number(value)


def _size(value: Any) -> int:
    """SciPy leaves an axis alone for a size of 1 or less."""
    return whole_number(int(value)) if value > 1 else 1


_READERS = {
    "mode": _mode,
    "size": _size,
    "origin": whole_number,
    "sigma": float,
    "order": whole_number,
    "radius": _radius,
}


def is_list(value: object) -> bool:
    return not isinstance(value, str) and hasattr(value, "__iter__") and getattr(value, "ndim", 1) > 0


def chosen_axes(axes: Any, ndim: int) -> list[int]:
    if axes is None:
        return list(range(ndim))
    given = [operator.index(axis) for axis in (axes if is_list(axes) else [axes])]
    for axis in given:
        if not -ndim <= axis < ndim:
            raise AxisError(f"axis {axis} is out of range for an array with {ndim}")
    chosen = [axis % ndim for axis in given]
    if len(set(chosen)) < len(chosen):
        raise InputError(f"axes must be unique, but they are {given}")
    return chosen


def along(axes: list[int], **arguments: Any) -> list[Axis]:
    """Each argument is one value for all the axes, or one for each."""
    rows: list[dict[str, Any]] = [{} for _ in axes]
    for name, given in arguments.items():
        values = list(given) if is_list(given) else [given] * len(axes)
        if len(values) != len(axes):
            raise ArgumentError(
                f"a sequence argument must have length equal to input rank, or to that of axes: {name} has "
                f"{len(values)} values for {len(axes)} axes"
            )
        for row, value in zip(rows, values, strict=True):
            row[name] = _READERS[name](value)
    return [Axis(axis, **row) for axis, row in zip(axes, rows, strict=True)]


def one_mode(mode: Any, what: str) -> str:
    if is_list(mode):
        raise ArgumentError(f"A sequence of modes is not supported for {what}; give one for all axes")
    return str(mode)


def kernel_along(axes: list[int], given: Any, name: str, **arguments: Any) -> tuple[list[Axis], NDArray[Any]]:
    """A kernel's own axes are in array order, whatever that of `axes`."""
    kernel = on_host(given, name)
    if kernel.dtype.kind not in "buifc":
        raise InputError(f"{name} must be numbers, and not {kernel.dtype}")
    if kernel.size == 0:
        raise ArgumentError(f"no filter weights given: {name} is empty")
    if kernel.ndim != len(axes):
        raise ArgumentError(f"{name}.ndim ({kernel.ndim}) must match len(axes) ({len(axes)})")
    sizes = dict(zip(sorted(axes), kernel.shape, strict=True))
    return along(axes, size=[sizes[axis] for axis in axes], **arguments), kernel
