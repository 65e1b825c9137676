"""Takes arrays on the host through a filter in pieces, by slicing alone."""

import enum
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import on_host
from .._errors import InputError
from ._work import Work


def _chunks_of(array: Any) -> Sequence[int]:
    """What is read and written together. Dask's `chunks` lists each one, and Zarr's may lie in shards."""
    chunks = (
        getattr(array, "chunksize", None) or getattr(array, "shards", None) or getattr(array, "chunks", None)
    )
    is_shape = isinstance(chunks, tuple) and all(isinstance(length, int) for length in chunks)
    return chunks if chunks and is_shape else [1] * len(array.shape)


def piece_size(work: Work, source: Any, target: Any, memory: float) -> tuple[list[int], float]:
    """The largest that fits in the memory, or else the smallest; and what it needs."""
    shape = list(source.shape)
    units = [math.lcm(*lengths) for lengths in zip(*(one.unit() for one in work.filters), strict=True)]
    # A library may hold a second copy of what it reads or writes.
    cell_bytes: int = 2 * (work.given.itemsize + work.made.itemsize)
    chunks = [max(pair) for pair in zip(_chunks_of(source), _chunks_of(target), strict=True)]

    def needed(size: list[int]) -> list[int]:
        return work.filters[0].most_needed(size)

    def bytes_for(size: list[int]) -> float:
        cells = math.prod(needed(size))
        return cells * cell_bytes + max(one.most_bytes(cells) for one in work.filters)

    def halved(size: list[int], axis: int) -> list[int]:
        unit = math.lcm(units[axis], chunks[axis])
        unit = unit if size[axis] > unit else units[axis]
        return [*size[:axis], -(-size[axis] // (2 * unit)) * unit, *size[axis + 1 :]]

    def overhead(size: list[int]) -> float:
        # Starting a row costs as much as many cells, and a chunk is read whole.
        extra = [max(chunk - 1, 200 * (axis == len(size) - 1)) for axis, chunk in enumerate(chunks)]
        return math.prod(
            (n + e * (s < w)) / s for n, e, s, w in zip(needed(size), extra, size, shape, strict=True)
        )

    size = shape
    while bytes_for(size) > memory:
        smaller = [halved(size, axis) for axis in range(len(size)) if size[axis] > units[axis]]
        best = min(smaller, key=overhead, default=None)
        # Past this, nearly all work would be on halos.
        if best is None or math.prod(needed(best)) > 64 * math.prod(best):
            break
        size = best
    return size, bytes_for(size)


def _pieces(shape: Sequence[int], size: Sequence[int]) -> Iterator[tuple[Sequence[int], list[int]]]:
    for first in itertools.product(*(range(0, n, step) for n, step in zip(shape, size, strict=True))):
        yield first, [min(step, n - at) for at, step, n in zip(first, size, shape, strict=True)]


def _slices(first: Sequence[int], count: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(at, at + length) for at, length in zip(first, count, strict=True))


def read(source: Any, first: Sequence[int], count: Sequence[int]) -> NDArray[Any]:
    """Indices outside the array wrap round."""

    def runs(start: int, length: int, period: int) -> Iterator[tuple[slice, slice]]:
        for base in range(start - start % period, start + length, period):
            low, high = max(start, base), min(start + length, base + period)
            yield slice(low - base, high - base), slice(low - start, high - start)

    parts = list(itertools.product(*map(runs, first, count, source.shape)))
    blocks = []
    for part in parts:
        within, to = zip(*part, strict=True)
        block = on_host(source[within], "the input")
        wanted = tuple(one.stop - one.start for one in within)
        if block.shape != wanted:
            raise InputError(f"a slice of the input has shape {block.shape}, where {wanted} was asked for")
        blocks.append((to, block))
    if len(blocks) == 1:
        return blocks[0][1]
    values = np.empty(count, np.result_type(*(block for _, block in blocks)))
    for to, block in blocks:
        values[to] = block
    return values


class Outcome(enum.Enum):
    DONE = enum.auto()
    #: The filter has changed its method, and must begin again.
    BEGIN_AGAIN = enum.auto()
    #: Writing to the target changes the source. Both are still as they were.
    IN_PLACE = enum.auto()


def _filtered_piece(
    work: Work, source: Any, first: Sequence[int], count: Sequence[int]
) -> NDArray[Any] | None:
    corner, stored = work.filters[0].needs(first, count)
    result = np.empty(stored, work.made)
    if not work.run(read(source, corner, stored), result, (first, count)):
        return None
    own = _slices([at - start for at, start in zip(first, corner, strict=True)], count)
    return result[own].astype(work.wanted, copy=False)


def _write_changes_source(
    source: Any, target: Any, first: Sequence[int], values: NDArray[Any]
) -> bool | None:
    """Writes, and undoes it if the source changes too. None if the target had these values already.

    Two objects of any libraries may lead to one store, and only trying shows it.
    """
    where = _slices(first, values.shape)
    earlier = np.array(target[where], subok=True)
    target[where] = values
    later = np.asarray(target[where])
    has_changed = (later != np.asarray(earlier)) & (
        (later == later) | (np.asarray(earlier) == np.asarray(earlier))
    )
    if not has_changed.any():
        return None
    cell = [
        int(at + k) for at, k in zip(first, np.unravel_index(has_changed.argmax(), values.shape), strict=True)
    ]
    after = read(source, cell, [1] * len(cell)).tobytes()
    target[where] = earlier
    if read(source, cell, [1] * len(cell)).tobytes() != after:
        return True
    target[where] = values
    return False


def stream(work: Work, source: Any, target: Any, size: Sequence[int], may_be_in_place: bool) -> Outcome:
    for first, count in _pieces(source.shape, size):
        values = _filtered_piece(work, source, first, count)
        if values is None:
            return Outcome.BEGIN_AGAIN
        if not may_be_in_place:
            target[_slices(first, count)] = values
        elif (is_in_place := _write_changes_source(source, target, first, values)) is not None:
            if is_in_place:
                return Outcome.IN_PLACE
            may_be_in_place = False
    return Outcome.DONE


def copy(source: Any, target: Any, size: Sequence[int]) -> None:
    for piece in _pieces(source.shape, size):
        target[_slices(*piece)] = source[_slices(*piece)]
