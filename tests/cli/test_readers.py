"""Snapshots in the programs that people open them with, after their folder has moved."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray

AXES = {"x": (9, -1, 0.25), "y": (7, 2, 0.5), "z": (5, 10, 2)}
GRIDS = {"5x7x9": AXES, "9x33": {"x": (33, -1, 0.25), "y": (9, 2, 1.5)}, "11": {"x": (11, 3, 0.5)}}


def ramp(time, x, y=0, z=0):
    return x + 100 * y + 10000 * z + time / 4


@pytest.fixture(
    params=[(grid, kind) for grid in GRIDS for kind in ("cells", "points", "staggered")], ids="-".join
)
def moved(request, halocline):
    """The folder, and the coordinates of each field, in array order."""
    axes, kind = GRIDS[request.param[0]], request.param[1]
    count, half = ("points", 0) if kind == "points" else ("cells", 0.5)
    start = " + ".join(f"{100**number} * {axis}" for number, axis in enumerate(axes))
    Path("ramp.toml").write_text(
        "[grid]\n"
        + "".join(
            f"{axis} = {{ {count} = {n}, origin = {origin}, spacing = {h} }}\n"
            for axis, (n, origin, h) in axes.items()
        )
        + f"[fields]\nu.initial = '{start}'\nv.initial = '{start}'\n"
        + f"v.stagger = {['x'] if kind == 'staggered' else []}\n"
        + "[model]\nupdate = 'u, v = u + dt / 4, v + dt / 4'\n"
        + "[time]\ndt = 0.5\nsteps = 4\n[output]\nsnapshot_every = 2\n"
    )
    halocline("run", "ramp.toml", "--backend", "reference", ranks=3)
    centres = {axis: origin + (np.arange(n) + half) * h for axis, (n, origin, h) in reversed(axes.items())}
    shifted = centres | {"x": centres["x"] + (axes["x"][2] / 2 if kind == "staggered" else 0)}
    Path("else where").mkdir()
    return Path("ramp.out").rename("else where/déplacé").absolute(), {"u": centres, "v": shifted}


def test_h5py_finds_each_value_at_its_coordinate(moved):
    folder, fields = moved
    with h5py.File(folder / "final.h5") as file:
        for name, axes in fields.items():
            scales = [dimension[0][...] for dimension in file[name].dims]
            assert [list(scale) for scale in scales] == [list(axis) for axis in axes.values()]
            np.testing.assert_array_equal(file[name], ramp(2, *np.meshgrid(*scales, indexing="ij")[::-1]))


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_has_named_coordinates(moved, engine):
    folder, fields = moved
    with xarray.open_dataset(folder / "final.h5", engine=engine) as data:
        assert (data.attrs["step"], data.attrs["time"]) == (4, 2)
        with h5py.File(folder / "final.h5") as file:
            text = file["case"][()]
            assert file["case"].dtype.itemsize > len(text)
        assert data["case"].item() in (text, text.decode())
        for name, axes in fields.items():
            field = data[name]
            assert [dimension.removesuffix("_staggered") for dimension in field.dims] == list(axes)
            assert [list(field[dimension].values) for dimension in field.dims] == [
                list(axis) for axis in axes.values()
            ]
            assert (field == ramp(2, *(field[dimension] for dimension in field.dims[::-1]))).all()


def meshes_in(data):
    if not data.IsA("vtkMultiBlockDataSet"):
        return [data]
    return [mesh for number in range(data.GetNumberOfBlocks()) for mesh in meshes_in(data.GetBlock(number))]


def test_vtk_reads_the_series(moved):
    if not os.environ.get("HALOCLINE_TEST_NEEDS_VTK"):
        pytest.importorskip(
            "vtkmodules.vtkIOXdmf2", reason="VTK's XDMF reader is absent; scripts/test installs it"
        )
    from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
    from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

    folder, fields = moved
    reader = vtkXdmfReader()
    reader.SetFileName(str(folder / "snapshots.xmf"))
    reader.UpdateInformation()
    assert reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) == (0, 1, 2)
    for time in (0, 1, 2):
        reader.UpdateTimeStep(time)
        for name, axes in fields.items():
            (mesh,) = (
                mesh
                for mesh in meshes_in(reader.GetOutputDataObject(0))
                if mesh.GetPointData().HasArray(name)
            )
            numbers = range(mesh.GetNumberOfPoints())
            points = np.array([mesh.GetPoint(number) for number in numbers])
            assert [list(np.unique(along)) for along in points.T] == [
                list(axes.get(axis, [0])) for axis in "xyz"
            ]
            values = [mesh.GetPointData().GetArray(name).GetValue(number) for number in numbers]
            np.testing.assert_array_equal(values, ramp(time, *points.T))
