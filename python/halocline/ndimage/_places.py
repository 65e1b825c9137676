"""Where arrays live: how each library describes one, makes one, and orders its work."""

import functools
import sys
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays import libraries_of
from .._errors import InputError

_DLPACK_CUDA = (2, 13)


class Cells(NamedTuple):
    """An array for the C++ library."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def type(self) -> str:
        return type_name(self.dtype)

    def part(self, number: int) -> "Cells":
        """The real part for 0, and the imaginary one for 1."""
        if self.dtype.kind != "c":
            return self
        half = self.dtype.itemsize // 2
        strides = self.strides or packed_strides(self.shape, 2 * half)
        return Cells(self.address + number * half, np.dtype(f"f{half}"), self.shape, strides)


@functools.cache
def type_name(dtype: np.dtype[Any]) -> str:
    """That of each part, for a complex one."""
    if dtype.kind == "c":
        return f"f{4 * dtype.itemsize}"
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def packed_strides(shape: tuple[int, ...], stride: int) -> tuple[int, ...]:
    strides = []
    for length in reversed(shape):
        strides.append(stride)
        stride *= length
    return tuple(reversed(strides))


@functools.cache
def workable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The nearest type that the kernels read and write."""
    if dtype.type.__module__ == "ml_dtypes":
        return np.dtype("f4")
    if dtype.kind not in "buifc":
        raise InputError(f"a filter takes numbers, and not {dtype}")
    sizes = {"f": (4, 8), "c": (8, 16)}.get(dtype.kind, (1, 8))
    return np.dtype(f"{dtype.kind}{min(max(dtype.itemsize, sizes[0]), sizes[1])}")


class Place:
    """The host's memory, with NumPy's arrays."""

    device = -1

    def dtype(self, array: Any) -> np.dtype[Any]:
        return dtype_from(array.dtype)

    def is_workable(self, array: Any) -> bool:
        return bool(array.dtype == workable(array.dtype) and array.flags.aligned)

    def cells(self, array: Any) -> Cells:
        return Cells(array.__array_interface__["data"][0], array.dtype, array.shape, array.strides)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return np.empty(shape, dtype)

    def assign(self, array: Any, values: Any) -> None:
        array[...] = values

    def converted(self, array: Any, dtype: np.dtype[Any]) -> Any:
        return array.astype(dtype)

    def stream(self) -> int:
        return 0

    def workspace(self, size: int) -> tuple[int, object] | None:
        """Its address and its array, from the library's pool. With None, the C++ library allocates."""
        return None

    def wait(self) -> None:
        """For a library whose streams cannot wait by themselves."""

    def adopted(self, array: Any) -> Any:
        """What the caller gets for a new array."""
        return array


class CupyPlace(Place):
    def __init__(self, device: int) -> None:
        self.device = device
        self.cupy = sys.modules["cupy"]

    def is_workable(self, array: Any) -> bool:
        return bool(array.dtype == workable(array.dtype))

    def cells(self, array: Any) -> Cells:
        return Cells(array.data.ptr, array.dtype, array.shape, array.strides)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        with self.cupy.cuda.Device(self.device):
            return self.cupy.empty(shape, dtype)

    def assign(self, array: Any, values: Any) -> None:
        with array.device:
            array[...] = values

    def converted(self, array: Any, dtype: np.dtype[Any]) -> Any:
        with array.device:
            return array.astype(dtype)

    def stream(self) -> int:
        return int(self.cupy.cuda.get_current_stream(self.device).ptr)

    def workspace(self, size: int) -> tuple[int, object]:
        array = self.empty((size,), np.dtype("u1"))
        return array.data.ptr, array


class TorchPlace(Place):
    def __init__(self, device: int) -> None:
        self.device = device
        self.torch = sys.modules["torch"]

    def is_workable(self, array: Any) -> bool:
        is_narrow = array.is_floating_point() and array.element_size() < 4
        return not (is_narrow or array.is_conj() or array.is_neg())

    def cells(self, array: Any) -> Cells:
        strides = tuple(stride * array.element_size() for stride in array.stride())
        return Cells(array.data_ptr(), self.dtype(array), tuple(array.shape), strides)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype.name), device=f"cuda:{self.device}")

    def assign(self, array: Any, values: Any) -> None:
        array.detach()[...] = values

    def converted(self, array: Any, dtype: np.dtype[Any]) -> Any:
        return self.empty(array.shape, dtype).copy_(array.detach())

    def stream(self) -> int:
        return int(self.torch.cuda.current_stream(self.device).cuda_stream)

    def workspace(self, size: int) -> tuple[int, object]:
        array = self.empty((size,), np.dtype("u1"))
        return array.data_ptr(), array


class GpuArray:
    """A result on a GPU, which any library takes by DLPack or as a CUDA array."""

    def __init__(self, device: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        code = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}[dtype.kind]
        address, self._source = _core.new_gpu_array(device, shape, code, 8 * dtype.itemsize)
        self._device = device
        self.shape, self.dtype = shape, dtype
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (address, False),
            "typestr": dtype.str,
            "shape": shape,
            "strides": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA[0], self._device

    def __dlpack__(self, *, max_version: tuple[int, int] | None = None, **_: object) -> object:
        return self._source.__dlpack__(max_version=max_version)


class OtherGpuPlace(Place):
    """JAX, and any library with `__cuda_array_interface__`. Its streams are unknown, so the host waits."""

    def __init__(self, device: int, is_jax: bool) -> None:
        self.device = device
        self.is_jax = is_jax

    def is_workable(self, array: Any) -> bool:
        return bool(array.dtype == workable(self.dtype(array)))

    def cells(self, array: Any) -> Cells:
        if hasattr(array, "block_until_ready"):
            array.block_until_ready()
        interface = array.__cuda_array_interface__
        self.wait()
        return Cells(
            interface["data"][0], self.dtype(array), tuple(array.shape), interface.get("strides") or ()
        )

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return GpuArray(self.device, shape, dtype)

    def assign(self, array: Any, values: Any) -> None:
        raise InputError("this library's arrays cannot be the output of that filter; leave output out")

    def converted(self, array: Any, dtype: np.dtype[Any]) -> Any:
        if not hasattr(array, "astype"):
            raise InputError(f"an array of {array.dtype} on a GPU cannot be converted to {dtype}")
        return array.astype(dtype)

    def wait(self) -> None:
        _core.finish_gpu(self.device)

    def adopted(self, array: Any) -> Any:
        return sys.modules["jax"].numpy.from_dlpack(array) if self.is_jax else array


HOST = Place()


def dtype_from(given: Any) -> np.dtype[Any]:
    """PyTorch's too. Its bfloat16 has none in NumPy, and counts as f32."""
    if type(given).__module__ == "torch":
        name = str(given).removeprefix("torch.")
        given = "f4" if name == "bfloat16" else name
    dtype: np.dtype[Any] = np.dtype(given)
    return dtype


def place_of(array: Any) -> Place:
    if isinstance(array, np.ndarray | type) or not hasattr(array, "shape"):
        return HOST
    if hasattr(array, "__dlpack_device__"):
        kind, device = array.__dlpack_device__()
    else:
        kind, device = (_DLPACK_CUDA[0] if hasattr(array, "__cuda_array_interface__") else 0), 0
    if kind not in _DLPACK_CUDA:
        return HOST
    libraries = libraries_of(array.__class__)
    if "cupy" in libraries:
        return CupyPlace(device)
    if "torch" in libraries:
        return TorchPlace(device)
    return OtherGpuPlace(device, not libraries.isdisjoint({"jax", "jaxlib"}))
