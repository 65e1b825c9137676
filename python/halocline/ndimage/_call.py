"""One call of a filter: its output, and whether it goes whole or in pieces."""

import math
import mmap
import tempfile
from typing import Any

import numpy as np

from .._arrays import on_host
from .._errors import InputError, warn
from . import _settings, _stream
from ._places import HOST, Place, dtype_from, place_of, workable
from ._spec import ArgumentError, Kind, Spec
from ._stream import Outcome
from ._work import Work


def _is_stored(value: Any) -> bool:
    """Whether it may be larger than memory, and so is only sliced."""
    can_be_sliced = all(hasattr(value, name) for name in ("shape", "dtype", "__getitem__"))
    is_in_memory = (
        isinstance(value, np.ndarray | np.generic) or hasattr(value, "__dlpack__") or hasattr(value, "iloc")
    )
    return can_be_sliced and not is_in_memory and len(value.shape) > 0 and 0 not in value.shape


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def _sample_of(array: Any) -> Any:
    """A slice may have another type than the file, as with the scaling of NIfTI and netCDF."""
    return array[(slice(0, 1),) * len(array.shape)] if _is_stored(array) else array


class Call:
    def __init__(self, input: Any) -> None:
        self.place: Place = place_of(input)
        if self.place is HOST and not _is_stored(input) and type(input) is not np.memmap:
            input = np.asarray(input) if isinstance(input, np.ndarray) else on_host(input, "the input")
        self.input = input
        self.shape = tuple(int(length) for length in input.shape)
        self.ndim = len(self.shape)
        self.dtype = self.place.dtype(_sample_of(input) if self.place is HOST else input).newbyteorder("=")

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
        place = place_of(output)
        if place.device != self.place.device or type(place) is not type(self.place):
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
            dtype = self.place.dtype(_sample_of(output) if self.place is HOST else output)
        work = Work(spec, self.place, self.shape, self.dtype, dtype)
        if self.place is HOST:
            output = np.empty(self.shape, dtype) if is_new else output
            self._on_host(work, output, is_new)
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

    def _on_host(self, work: Work, output: Any, is_new: bool) -> None:
        if 0 in self.shape:
            return
        source, memory = self.input, _settings.current.get().memory
        are_arrays = isinstance(source, np.ndarray) and isinstance(output, np.ndarray)
        overlaps = are_arrays and np.may_share_memory(source, output)
        # Two maps of one file lie at different addresses.
        is_unknown = not is_new and (not are_arrays or (_is_mapped(source) and _is_mapped(output)))
        is_direct = are_arrays and HOST.is_workable(source) and HOST.is_workable(output)
        if (
            is_direct
            and not (is_unknown or (overlaps and work.mixes_parts))
            and work.workspace_bytes(source, output) <= memory
        ):
            work.run(source, output)
        elif self.ndim == 0:
            result = np.empty((), work.made)
            work.run(source, result)
            output[...] = result
        else:
            outcome = Outcome.IN_PLACE if overlaps else Outcome.BEGIN_AGAIN
            while outcome != Outcome.DONE:
                size = self._piece_size(work, output, memory)
                is_cut = tuple(size) != self.shape
                if is_cut and outcome == Outcome.IN_PLACE:
                    outcome = self._by_detour(work, output, size)
                else:
                    outcome = _stream.stream(work, source, output, size, is_cut and is_unknown)

    def _piece_size(self, work: Work, output: Any, memory: float) -> list[int]:
        size, needed = _stream.piece_size(work, self.input, output, memory)
        if needed > memory and type(self.input) is not np.ndarray:
            raise InputError(
                f"the smallest piece of this array needs {math.ceil(needed / 2**20)} MiB; raise "
                "the limit with halocline.ndimage.settings(memory=...), or use the command halocline convolve"
            )
        return size

    def _by_detour(self, work: Work, output: Any, size: list[int]) -> Outcome:
        """Later pieces need the halos that earlier ones would overwrite."""
        with tempfile.TemporaryFile() as file:
            is_held = type(output) is np.ndarray and not _is_mapped(output)
            result = (
                np.empty_like(output) if is_held else np.memmap(file, work.wanted, "w+", shape=self.shape)
            )
            if _stream.stream(work, self.input, result, size, may_be_in_place=False) != Outcome.DONE:
                return Outcome.IN_PLACE
            _stream.copy(result, output, size)
            return Outcome.DONE
