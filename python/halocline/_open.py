"""Reads a run's results."""

import os
from typing import TYPE_CHECKING, Any

from ._arguments import path_bytes

if TYPE_CHECKING:
    import xarray


def open(directory: str | os.PathLike[str], *, chunks: Any = None) -> "xarray.Dataset":
    """A run's snapshots as one dataset with a time axis. Values are read only when they are used.

    Args:
        directory: A run's, also while it is under way, or one snapshot.
        chunks: As in `xarray.open_dataset`. With ``{}``, each snapshot is a chunk of a Dask array.

    Raises:
        InputError: There are no snapshots, or one cannot be read.
    """
    import xarray

    from ._snapshots import Snapshots

    path = os.fsdecode(path_bytes(directory, "directory"))
    return xarray.open_dataset(path, engine=Snapshots, chunks=chunks, cache=False)
