"""The filters of `scipy.ndimage`, with its signatures and output types.

An array on a GPU is filtered there, and its result is of the same library. Anything else that can be sliced
streams through in pieces, as the input and as `output`.
"""

from ._linear import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    gaussian_gradient_magnitude,
    gaussian_laplace,
    laplace,
    prewitt,
    sobel,
    uniform_filter,
    uniform_filter1d,
)
from ._nonlinear import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    richardson_lucy,
    threshold,
)
from ._settings import settings

__all__ = [
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "laplace",
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "prewitt",
    "richardson_lucy",
    "settings",
    "sobel",
    "threshold",
    "uniform_filter",
    "uniform_filter1d",
]
