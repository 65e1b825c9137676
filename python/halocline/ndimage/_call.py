"""One call of a filter: its output, and whether it goes whole or in pieces."""

import math
import tempfile
from typing import Any

import numpy as np

from .._arrays import on_host
from .._errors import InputError, warn
from . import _settings, _stream
from ._places import HOST, Place, dtype_from, place_of, workable
from ._spec import ArgumentError, Kind, Spec
from ._work import Work


def _is_stored(value: Any) -> bool:
    """Whether it may be larger than memory, and so is only sliced."""
    can_be_sliced = all(hasattr(value, name) for name in ("shape", "dtype", "__getitem__"))
    is_in_memory = (
        isinstance(value, np.ndarray | np.generic) or hasattr(value, "__dlpack__") or hasattr(value, "iloc")
    )
    return can_be_sliced and not is_in_memory and len(value.shape) > 0 and 0 not in value.shape


def _is_same_store(one: Any, other: Any) -> bool:
    """As far as can be told: for NumPy, memory maps, h5py and Zarr."""
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray) and np.may_share_memory(one, other):
        return True
    return one is other or any(
        getattr(one, name, None) is not None and getattr(one, name) == getattr(other, name, None)
        for name in ("filename", "id", "store_path")
    )


class Call:
    def __init__(self, input: Any) -> None:
        self.place: Place = place_of(input)
        self.is_stored = self.place is HOST and _is_stored(input)
        if self.place is HOST and not self.is_stored and type(input) is not np.memmap:
            input = np.asarray(input) if isinstance(input, np.ndarray) else on_host(input, "the input")
        self.input = input
        self.shape = tuple(int(length) for length in input.shape)
        self.ndim = len(self.shape)
        # What a slice has may not be what the file has, as with NIfTI's scaling.
        sample = input[(slice(0, 1),) * self.ndim] if self.is_stored else input
        self.dtype = self.place.dtype(sample).newbyteorder("=")

    def _new_type(self, output: Any, default: np.dtype[Any], is_complex: bool) -> np.dtype[Any]:
        dtype = default if output is None else dtype_from(output)
        if dtype.kind not in "buifc" and output is not None:
            raise ArgumentError(f"output must have numeric dtype, and not {dtype}")
        if not is_complex or dtype.kind == "c":
            return dtype
        if isinstance(output, str):
            raise ArgumentError(f"output must have complex dtype, and not {dtype}")
        if output is not None:
            warn("promoting specified output dtype to complex, since the input or the weights are")
        return np.promote_types(dtype, np.complex64)

    def _checked(self, output: Any, is_complex: bool) -> Any:
        if place_of(output).device != self.place.device or type(place_of(output)) is not type(self.place):
            raise InputError("output must be where the input is: on the host, or of its library on its GPU")
        if self.place is HOST and not _is_stored(output) and type(output) is not np.memmap:
            output = np.asarray(output)
        if tuple(output.shape) != self.shape:
            raise ArgumentError(
                f"output shape not correct: it is {tuple(output.shape)}, and the input's {self.shape}"
            )
        if is_complex and self.place.dtype(output).kind != "c":
            raise ArgumentError(f"output must have complex dtype, and not {output.dtype}")
        is_fixed = (
            not output.flags.writeable
            if isinstance(output, np.ndarray)
            else hasattr(output, "block_until_ready")
        )
        if is_fixed:
            raise InputError("output is read-only")
        return output

    def filtered(self, spec: Spec, output: Any, default: np.dtype[Any] | None = None) -> Any:
        """`default` is the type of a new output, if not the input's."""
        is_complex = "c" in (self.dtype.kind, spec.weights.dtype.kind)
        if is_complex and (spec.kind >= Kind.MINIMUM or spec.kind == Kind.GRADIENT_MAGNITUDE):
            raise TypeError("Complex type not supported by a filter that is not linear")
        is_new = isinstance(output, type | np.dtype) or not hasattr(output, "shape")
        if is_new:
            dtype = self._new_type(output, self.dtype if default is None else default, is_complex)
        else:
            output = self._checked(output, is_complex)
            dtype = self.place.dtype(output)
        if dtype.kind == "c" and not is_complex:
            raise ArgumentError("a real input and real weights need a real output")
        work = Work(spec, self.place, self.shape, self.dtype, dtype)
        if self.place is HOST:
            output = np.empty(self.shape, dtype) if is_new else output
            self._on_host(work, output)
            return output
        if not is_new and self.place.is_workable(output) and not work.mixes_parts:
            work.run(self.input, output)
            self.place.wait()
            return output
        result = self.place.empty(self.shape, workable(dtype))
        work.run(self.input, result)
        self.place.wait()
        result = self.place.adopted(result)
        if is_new:
            return result if dtype == workable(dtype) else self.place.converted(result, dtype)
        self.place.assign(output, result)
        return output

    def _on_host(self, work: Work, output: Any) -> None:
        if 0 in self.shape:
            return
        source, memory = self.input, _settings.current.get().memory
        is_in_place = _is_same_store(source, output)
        is_direct = all(
            isinstance(one, np.ndarray) and HOST.is_workable(one) for one in (source, output)
        ) and not (is_in_place and (work.mixes_parts or not np.may_share_memory(source, output)))
        if is_direct and work.workspace_bytes(source, output) <= memory:
            work.run(source, output)
        elif self.ndim == 0:
            result = np.empty((), work.made)
            work.run(source, result)
            output[...] = result
        else:
            while not self._in_pieces(work, output, is_in_place, memory):
                pass

    def _in_pieces(self, work: Work, output: Any, is_in_place: bool, memory: float) -> bool:
        size, needed = _stream.piece_size(work, self.input, output, memory)
        if needed > memory and type(self.input) is not np.ndarray:
            raise InputError(
                f"the smallest piece of this array needs {math.ceil(needed / 2**20)} MiB; raise "
                "the limit with halocline.ndimage.settings(memory=...), or use the command halocline convolve"
            )
        if not is_in_place or tuple(size) == self.shape:
            return _stream.stream(work, self.input, output, size)
        # Later pieces need the halos that earlier ones would overwrite.
        with tempfile.TemporaryFile() as file:
            is_small = type(output) is np.ndarray
            result = (
                np.empty_like(output) if is_small else np.memmap(file, output.dtype, "w+", shape=self.shape)
            )
            has_finished = _stream.stream(work, self.input, result, size)
            if has_finished:
                _stream.copy(result, output, size)
            return has_finished
