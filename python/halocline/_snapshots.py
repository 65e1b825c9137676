"""A run's snapshots as one dataset of xarray's. Importing this takes a while, so `open` does it."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from ._errors import InputError

_FORMAT_VERSION = 1


@contextlib.contextmanager
def _snapshot(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, "r") as file:
            is_checkpoint = "fields" in file and "inputs" in file
            if is_checkpoint or not {"step", "time", "format_version"} <= file.attrs.keys():
                raise InputError(f"{path} is not a snapshot; xarray.open_dataset opens a view or probes.h5")
            if file.attrs["format_version"] > _FORMAT_VERSION:
                raise InputError(f"{path} is from a later release of Halocline")
            yield file
    except (KeyError, OSError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _paths_in(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    matches = (re.fullmatch(r"snapshot_(\d+)\.h5", path.name) for path in place.iterdir())
    steps = {int(match[1]): place / match[0] for match in matches if match}
    if not steps:
        raise InputError(f"{place} has no snapshots")
    return [steps[step] for step in sorted(steps)]


class _Series(BackendArray):  # type: ignore[misc]
    """One array of all the snapshots. No file is open between reads, so it can be sent to other processes."""

    def __init__(self, paths: list[Path], name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._paths, self._name = paths, name
        self.shape, self.dtype = (len(paths), *shape), dtype

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        times, *within = key
        chosen = np.arange(len(self._paths))[times]
        lengths = [np.arange(length)[part].shape for part, length in zip(within, self.shape[1:], strict=True)]
        values = np.empty((chosen.size, *(length for shape in lengths for length in shape)), self.dtype)
        for row, number in enumerate(np.ravel(chosen) if values.size else ()):
            with _snapshot(self._paths[number]) as file:
                if file[self._name].shape != self.shape[1:]:
                    raise InputError(f"{self._paths[number]} is of another grid than the first snapshot")
                values[row] = _read_outer(file[self._name], within)
        return values.reshape(chosen.shape + values.shape[1:])


def _read_outer(dataset: Any, key: list[Any]) -> NDArray[Any]:
    """h5py takes a list on one axis at most, so this reads the box around the lists."""
    box = tuple(slice(part.min(), part.max() + 1) if isinstance(part, np.ndarray) else part for part in key)
    values = np.asarray(dataset[box])
    for axis, part in enumerate(part for part in key if isinstance(part, slice | np.ndarray)):
        if isinstance(part, np.ndarray):
            values = values.take(part - part.min(), axis)
    return values


def _description(dataset: Any) -> dict[str, str]:
    texts = {key: dataset.attrs[key] for key in ("units", "long_name", "axis") if key in dataset.attrs}
    return {key: text.decode() if isinstance(text, bytes) else text for key, text in texts.items()}


def _moment(path: Path) -> tuple[int, float]:
    with _snapshot(path) as file:
        return int(file.attrs["step"]), float(file.attrs["time"])


class Snapshots(BackendEntrypoint):  # type: ignore[misc]
    def open_dataset(self, filename_or_obj: Any, *, drop_variables: Any = None) -> Any:
        paths = _paths_in(Path(filename_or_obj).absolute())
        steps, times = zip(*map(_moment, paths), strict=True)
        with _snapshot(paths[0]) as file:
            time = "t" if "time" in file else "time"
            coordinates: dict[str, Any] = {time: (time, list(times)), "step": (time, list(steps))}
            variables = {}
            for name, dataset in file.items():
                if h5py.h5ds.is_scale(dataset.id):
                    coordinates[name] = (name, dataset[...], _description(dataset))
                elif name != "case":
                    axes = (time, *(axis[0].name.lstrip("/") for axis in dataset.dims))
                    series = _Series(paths, name, dataset.shape, dataset.dtype)
                    variables[name] = xarray.Variable(
                        axes, indexing.LazilyIndexedArray(series), _description(dataset)
                    )
                    variables[name].encoding = {"preferred_chunks": {time: 1}}
            return xarray.Dataset(variables, coordinates, {"case": file["case"][()].decode()})
