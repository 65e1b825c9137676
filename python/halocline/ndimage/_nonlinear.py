"""Ranks, as in scipy.ndimage, and thresholds and deconvolution, as in `halocline convolve`."""

from typing import Any

import numpy as np

from .._arrays import on_host
from .._errors import InputError, warn
from ._call import Call
from ._spec import (
    ArgumentError,
    Ints,
    Kind,
    Modes,
    Spec,
    along,
    chosen_axes,
    kernel_along,
    one_mode,
    whole_number,
)


def _by_rank(
    kind: Kind,
    input: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Modes,
    cval: float,
    origin: Ints,
    axes: Any,
) -> Any:
    call = Call(input)
    chosen = chosen_axes(axes, call.ndim)
    if footprint is None and size is None:
        raise ArgumentError("no footprint or filter size provided")
    if footprint is not None:
        if size is not None:
            warn("ignoring size because footprint is set")
        footprint = on_host(footprint, "footprint").astype(bool)
        if kind != Kind.MEDIAN and footprint.all() and footprint.size > 0:
            size, footprint = footprint.shape, None
    if footprint is not None:
        if not footprint.any():
            raise ArgumentError("the footprint is all zero")
        each, cells = kernel_along(
            chosen, footprint, "footprint", mode=one_mode(mode, "a footprint"), origin=origin
        )
        return call.filtered(Spec(kind, each, cval, cells), output)
    if kind == Kind.MEDIAN:
        if np.min(size, initial=1) < 1:
            raise ArgumentError(f"incorrect filter size: {size} is less than 1")
        # As in SciPy, the sizes of a median are in array order, whatever that of `axes`.
        sizes = dict(
            zip(sorted(chosen), along(chosen, mode=one_mode(mode, "a median"), size=size), strict=True)
        )
        size = [sizes[axis].size for axis in chosen]
    each = along(chosen, size=size, mode=mode, origin=origin)
    return call.filtered(
        Spec(kind, [one for one in each if one.size > 1 or kind == Kind.MEDIAN], cval), output
    )


def median_filter(
    input: Any,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
) -> Any:
    """The median of a box or a footprint. Of an even number of cells, it is the higher of the middle two."""
    return _by_rank(Kind.MEDIAN, input, size, footprint, output, mode, cval, origin, axes)


def minimum_filter(
    input: Any,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
) -> Any:
    """The least value in a box or a footprint."""
    return _by_rank(Kind.MINIMUM, input, size, footprint, output, mode, cval, origin, axes)


def maximum_filter(
    input: Any,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
) -> Any:
    """The greatest value in a box or a footprint."""
    return _by_rank(Kind.MAXIMUM, input, size, footprint, output, mode, cval, origin, axes)


def _along_one(
    kind: Kind, input: Any, size: int, axis: int, output: Any, mode: str, cval: float, origin: int
) -> Any:
    if size < 1:
        raise ArgumentError(f"incorrect filter size: {size} is less than 1")
    return _by_rank(kind, input, size, None, output, mode, cval, origin, [axis])


def minimum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """`minimum_filter` along one axis."""
    return _along_one(Kind.MINIMUM, input, size, axis, output, mode, cval, origin)


def maximum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """`maximum_filter` along one axis."""
    return _along_one(Kind.MAXIMUM, input, size, axis, output, mode, cval, origin)


def threshold(input: Any, level: float, output: Any = None) -> Any:
    """1 above `level`, and otherwise 0. The result is uint8 by default."""
    if np.isnan(level):
        raise InputError("the level is a NaN, which nothing is above")
    return Call(input).filtered(Spec(Kind.THRESHOLD, [], threshold=float(level)), output, np.dtype("u1"))


def richardson_lucy(
    input: Any,
    psf: Any,
    num_iter: int = 50,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    *,
    axes: Ints | None = None,
) -> Any:
    """Undoes the blur of `psf`, which is normalised. The result is in floating point, and is not clipped.

    With `mode="constant"` it is that of `skimage.restoration.richardson_lucy` with `clip=False`.
    """
    call = Call(input)
    each, kernel = kernel_along(chosen_axes(axes, call.ndim), psf, "psf", mode=mode)
    spec = Spec(Kind.DECONVOLVE, each, cval, kernel, iterations=whole_number(num_iter))
    return call.filtered(spec, output, np.promote_types(call.dtype, "f4"))
