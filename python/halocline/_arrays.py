"""Any library's array as memory on the host that the C++ library can read."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._view import View


class Described(NamedTuple):
    """An array for the C++ library. It keeps the memory alive."""

    address: int
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    owner: NDArray[Any]


def describe(array: NDArray[Any]) -> Described:
    # The library refuses the other types by name, and does so on all ranks together.
    kind = array.dtype.str if array.dtype.kind in "buif" else array.dtype.name
    return Described(array.__array_interface__["data"][0], kind, array.shape, array.strides, array)


def is_array(value: object) -> bool:
    return any(hasattr(value, name) for name in ("__array__", "__dlpack__", "__cuda_array_interface__"))


@functools.lru_cache
def libraries_of(kind: type) -> frozenset[str]:
    """The packages of a class and of its bases, none of which need be imported here."""
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__)


def _from_its_library(value: Any) -> NDArray[Any]:
    libraries = libraries_of(value.__class__)
    if isinstance(value, View):
        return value.to_numpy()
    if "torch" in libraries:
        is_narrow = value.is_floating_point() and value.element_size() < 4
        return np.asarray((value.float() if is_narrow else value).numpy(force=True))
    if "cupy" in libraries:
        return np.asarray(value.get())
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "buif" and np.ma.is_masked(value):
        return np.where(value.mask, np.nan, value.data)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


def on_host(value: object, name: str) -> NDArray[Any]:
    """It is copied only from a GPU, or from a type that no file could have."""
    try:
        array = _from_its_library(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from error
    # These are long double, and JAX's bfloat16 and its like.
    is_unusual = array.dtype.char == "g" or array.dtype.type.__module__ == "ml_dtypes"
    return array.astype(np.float64) if is_unusual else array
