"""Weighted sums. The arguments mean what they do in scipy.ndimage."""

from typing import Any

from .._errors import InputError
from ._call import Call
from ._spec import ArgumentError, Floats, Ints, Kind, Modes, Spec, along, chosen_axes, kernel_along, one_mode


def _by_kernel(
    kind: Kind,
    input: Any,
    weights: Any,
    output: Any,
    mode: str,
    cval: complex,
    origin: Ints,
    axes: Any,
    is_line: bool = False,
) -> Any:
    call = Call(input)
    chosen, kernel = kernel_along(
        chosen_axes(axes, call.ndim), weights, "weights", mode=one_mode(mode, "a kernel"), origin=origin
    )
    return call.filtered(Spec(kind, chosen, cval, kernel, is_line=is_line), output)


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
) -> Any:
    """The sum of each cell's neighbours times `weights`, which are conjugated if they are complex."""
    return _by_kernel(Kind.CORRELATE, input, weights, output, mode, cval, origin, axes)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
) -> Any:
    """The sum of each cell's neighbours times the reversed `weights`."""
    return _by_kernel(Kind.CONVOLVE, input, weights, output, mode, cval, origin, axes)


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """`correlate` along one axis."""
    return _by_kernel(Kind.CORRELATE, input, weights, output, mode, cval, origin, [axis], is_line=True)


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """`convolve` along one axis."""
    return _by_kernel(Kind.CONVOLVE, input, weights, output, mode, cval, origin, [axis], is_line=True)


def _by_gaussian(
    kind: Kind, input: Any, output: Any, cval: complex, axes: Any, *, truncate: float = 4.0, **each: Any
) -> Any:
    call = Call(input)
    return call.filtered(
        Spec(kind, along(chosen_axes(axes, call.ndim), **each), cval, truncate=float(truncate)), output
    )


def gaussian_filter(
    input: Any,
    sigma: Floats,
    order: Ints = 0,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: Ints | None = None,
    axes: Ints | None = None,
) -> Any:
    """Smooths with a Gaussian, or its derivative of this `order`, cut at `truncate` sigmas or `radius`."""
    return _by_gaussian(
        Kind.GAUSSIAN,
        input,
        output,
        cval,
        axes,
        truncate=truncate,
        sigma=sigma,
        order=order,
        mode=mode,
        radius=radius,
    )


def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Any:
    """`gaussian_filter` along one axis."""
    if not sigma > 0:
        raise InputError(f"sigma must be more than 0, and not {sigma}")
    return gaussian_filter(input, sigma, order, output, mode, cval, truncate, radius=radius, axes=[axis])


def gaussian_laplace(
    input: Any,
    sigma: Floats,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Ints | None = None,
    truncate: float = 4.0,
    radius: Ints | None = None,
) -> Any:
    """The sum of a Gaussian's second derivatives."""
    return _by_gaussian(
        Kind.GAUSSIAN_LAPLACE,
        input,
        output,
        cval,
        axes,
        truncate=truncate,
        sigma=sigma,
        mode=mode,
        radius=radius,
    )


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Floats,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    *,
    axes: Ints | None = None,
    truncate: float = 4.0,
    radius: Ints | None = None,
) -> Any:
    """The length of the vector of a Gaussian's first derivatives."""
    return _by_gaussian(
        Kind.GRADIENT_MAGNITUDE,
        input,
        output,
        cval,
        axes,
        truncate=truncate,
        sigma=sigma,
        mode=mode,
        radius=radius,
    )


def uniform_filter(
    input: Any,
    size: Ints = 3,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
) -> Any:
    """The mean over a box."""
    call = Call(input)
    chosen = along(chosen_axes(axes, call.ndim), size=size, mode=mode, origin=origin)
    return call.filtered(
        Spec(Kind.UNIFORM, [one if one.size > 1 else one._replace(origin=0) for one in chosen], cval), output
    )


def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """`uniform_filter` along one axis."""
    if size < 1:
        raise ArgumentError(f"incorrect filter size: {size} is less than 1")
    return uniform_filter(input, size, output, mode, cval, origin, axes=[axis])


def laplace(
    input: Any, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0, *, axes: Ints | None = None
) -> Any:
    """The sum of the second differences."""
    call = Call(input)
    return call.filtered(Spec(Kind.LAPLACE, along(chosen_axes(axes, call.ndim), mode=mode), cval), output)


def _edges(kind: Kind, input: Any, axis: int, output: Any, mode: Modes, cval: complex) -> Any:
    call = Call(input)
    (own,) = chosen_axes([axis], call.ndim)
    axes = list(range(call.ndim))
    return call.filtered(
        Spec(kind, along(axes, mode=mode, order=[int(one == own) for one in axes]), cval), output
    )


def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0
) -> Any:
    """The central difference along `axis`, with the weights 1, 2, 1 along the others."""
    return _edges(Kind.SOBEL, input, axis, output, mode, cval)


def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0
) -> Any:
    """The central difference along `axis`, with the weights 1, 1, 1 along the others."""
    return _edges(Kind.PREWITT, input, axis, output, mode, cval)
