"""A field's memory, for other libraries."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

_DLPACK_CPU, _DLPACK_CUDA = 1, 2


class View:
    """This rank's block of a field, in the solver's own memory. `Solver.view` makes it.

    `torch.from_dlpack`, `cupy.from_dlpack` and `numpy.asarray` share that memory. Such an array shows the
    field after every step, and what is written to it counts from the solver's next call. It stays valid
    when the solver has gone. JAX, whose arrays never change, gets a copy.
    """

    def __init__(self, memory: _core.View) -> None:
        self._memory = memory

    @property
    def shape(self) -> tuple[int, ...]:
        """In the order (z, y, x)."""
        return tuple(self._memory.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes. The halo lies between the rows."""
        return tuple(self._memory.strides)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The case's precision."""
        return np.dtype(f"f{self.strides[-1]}")

    @property
    def device(self) -> int | None:
        """The number of the CUDA device, or None for the host's memory."""
        return self._memory.device if self._memory.device >= 0 else None

    def to_numpy(self) -> NDArray[Any]:
        """A copy in the host's memory."""
        return np.asarray(View(self._memory.packed_copy(True)))

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_DLPACK_CPU, 0) if self.device is None else (_DLPACK_CUDA, self.device)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        # Any stream will do: the solver's calls end with its work done, and begin by waiting for all others.
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or dl_device != (_DLPACK_CPU, 0)):
            raise BufferError(
                f"the field is on the DLPack device {self.__dlpack_device__()}, not {dl_device}"
            )
        # JAX refuses rows with gaps between them, and has no way to ask for a copy.
        is_for_jax = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] == "jax"
        copies = moves or (is_for_jax if copy is None else copy)
        memory = self._memory.packed_copy(moves) if copies else self._memory
        return memory.dlpack_source().__dlpack__(max_version=max_version)

    def _interface(self) -> dict[str, Any]:
        data = (self._memory.address, False)
        return {
            "version": 3,
            "data": data,
            "typestr": self.dtype.str,
            "shape": self.shape,
            "strides": self.strides,
        }

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self.device is not None:
            raise AttributeError("__array_interface__")
        return self._interface()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device is None:
            raise AttributeError("__cuda_array_interface__")
        return self._interface()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.device is not None:
            raise TypeError("NumPy cannot share a GPU's memory; to_numpy() makes a copy")
        array = np.asarray(self, dtype)
        return array.copy() if copy else array

    def __repr__(self) -> str:
        place = "the host" if self.device is None else f"GPU {self.device}"
        return f"<halocline.View of shape {self.shape}, {self.dtype} on {place}>"
