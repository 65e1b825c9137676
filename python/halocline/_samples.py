"""A probe's samples so far."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Rows:
    """An array that grows by doubling, so that looking at it after every step copies nothing."""

    def __init__(self, *width: int) -> None:
        self._room = np.empty((0, *width))
        self._count = 0

    def put(self, first: int, values: bytes) -> None:
        """Arrays that have been handed out keep their values."""
        rows = np.frombuffer(values).reshape(-1, *self._room.shape[1:])
        end = first + len(rows)
        if end > len(self._room) or first < self._count:
            room = np.empty((2 * end, *rows.shape[1:]))
            room[:first] = self._room[:first]
            self._room = room
        self._room[first:end] = rows
        self._count = end

    def so_far(self) -> NDArray[np.float64]:
        rows = self._room[: self._count]
        rows.flags.writeable = False
        return rows


class Samples(NamedTuple):
    times: Rows
    values: Rows
