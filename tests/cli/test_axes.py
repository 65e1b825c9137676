"""Arrays of any number of axes, and inputs that have coordinates of their own."""

import os
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
from conftest import sets
from scipy import ndimage

RANDOM = np.random.default_rng(2)


def filtered(halocline, *words, **more):
    result = halocline("convolve", words[0], "out.h5", "--overwrite", *words[1:], **more)
    with h5py.File("out.h5") as file:
        return file["data"][...], result.stderr


def over(array, axes, function):
    """The function of each volume that these axes span."""
    last = range(-len(axes), 0)
    volumes = np.moveaxis(array, axes, last)
    flat = volumes.reshape(-1, *volumes.shape[-len(axes) :])
    return np.moveaxis(np.reshape([function(volume) for volume in flat], volumes.shape), last, axes)


@pytest.mark.parametrize(
    "letters, shape, ranks",
    [
        ("TZCYX", (2, 5, 3, 9, 11), 4),
        ("ZYXS", (5, 9, 11, 3), 2),
        ("CYX", (13, 9, 11), 3),
        ("ZTYX", (5, 2, 9, 11), 1),
    ],
)
def test_each_filter_loops_over_channels_colours_and_times(halocline, letters, shape, ranks):
    stack = RANDOM.random(shape)
    tifffile.imwrite(
        "a.ome.tif", stack, metadata={"axes": letters}, photometric="rgb" if "S" in letters else "minisblack"
    )
    axes = [place for place, letter in enumerate(letters) if letter in "ZYX"]
    kernel = RANDOM.random((3, 4, 5)[-len(axes) :])
    np.save("k.npy", kernel)
    for flags, function in {
        "--gaussian 1 --mode wrap --memory 4M": lambda volume: ndimage.gaussian_filter(
            volume, 1, mode="wrap"
        ),
        "--laplace": ndimage.laplace,
        "--sobel y": lambda volume: ndimage.sobel(volume, -2),
        "--kernel k.npy --method fft": lambda volume: ndimage.convolve(volume, kernel),
    }.items():
        found, _ = filtered(halocline, "a.ome.tif", *flags.split(), ranks=ranks)
        np.testing.assert_allclose(found, over(stack, axes, function), atol=1e-12, err_msg=flags)
    # The output knows its axes too.
    os.rename("out.h5", "first.h5")
    again, warnings = filtered(halocline, "first.h5", "--box", 3)
    np.testing.assert_allclose(
        again, over(found, axes, lambda volume: ndimage.uniform_filter(volume, 3)), atol=1e-12
    )
    assert warnings == ""


def test_a_list_or_the_flag_chooses_other_axes(halocline):
    array = RANDOM.random((6, 7, 8, 300))
    np.save("a.npy", array)
    np.save("k.npy", np.full((3, 1, 2, 1), 1 / 6))
    for flags, right in {
        "--gaussian 1": ndimage.gaussian_filter(array, (0, 1, 1, 1)),
        "--gaussian 1,0,2,0 --memory 1M": ndimage.gaussian_filter(array, (1, 0, 2, 0)),
        "--box 3,5 --axes xz": ndimage.uniform_filter(array, (1, 5, 1, 3)),
        "--box 4 --axes 0 --origin 1": ndimage.uniform_filter1d(array, 4, 0, origin=1),
        "--kernel k.npy": ndimage.convolve(array, np.load("k.npy")),
    }.items():
        np.testing.assert_allclose(
            filtered(halocline, "a.npy", *flags.split())[0], right, atol=1e-12, err_msg=flags
        )
    for flags, cause in {
        "--gaussian 1,1,1,1": "1 to 3 axes, not 4",
        "--gaussian 1,1": "of which z, y, x are filtered",
        "--box 3,1,1,1 --axes yx": "which --axes leaves out",
        "--box 3 --axes w": "no axis 'w'",
        "--sobel 0": "name it in --axes",
    }.items():
        assert cause in halocline("convolve", "a.npy", "no.h5", *flags.split(), status=2).stderr


@pytest.mark.parametrize(
    "flags", ["--gaussian 0,1,2,1,0", "--box 3 --axes 1,3 --mode wrap", "--kernel k.npy --method fft"]
)
def test_a_gpu_loops_over_the_other_axes(halocline, gpu, flags):
    random = np.random.default_rng(4)
    np.save("a.npy", random.random((5, 90, 70, 150, 3)))
    np.save("k.npy", random.random((1, 3, 4, 5, 1)))
    words = flags.split()
    halocline("convolve", "a.npy", "cpu.h5", *words, "--backend", "cpu")
    for ranks in (1, 2):
        halocline(
            "convolve",
            "a.npy",
            "gpu.h5",
            *words,
            "--backend",
            "cuda",
            "--memory",
            "400M" if "fft" in flags else "100M",
            "--overwrite",
            ranks=ranks,
        )
        halocline("diff", "cpu.h5", "gpu.h5", "--tolerance", 1e-12 if "fft" in flags else 0)


def write_climate(latitudes=(30, 20, 10, 0), order=("time", "lat", "lon")):
    coordinates = {
        "time": 1_700_000_000_000_000_001 + np.arange(3),
        "lat": np.float32(latitudes),
        "lon": 2.5 * np.arange(6),
    }
    with netCDF4.Dataset("a.nc", "w") as file:
        for name, values in coordinates.items():
            file.createVariable(name, values.dtype, file.createDimension(name, len(values)))[:] = values
        grids = dict(
            zip(order, np.meshgrid(*(coordinates[name] for name in order), indexing="ij"), strict=True)
        )
        file.createVariable("v", "f8", order)[:] = (
            100 * grids["lat"] + grids["lon"] + 1e4 * (grids["time"] % 10)
        )
    return coordinates


def test_time_among_three_axes_is_filtered_with_a_warning_and_keeps_its_integers(halocline):
    times = write_climate()["time"]
    assert "--axes lat,lon leaves it out" in filtered(halocline, "a.nc", "--box", 3)[1]
    assert filtered(halocline, "a.nc", "--box", 3, "--axes", "lat,lon")[1] == ""
    with h5py.File("out.h5") as file:
        assert file["time"].dtype == "i8" and list(file["time"]) == list(times)
    assert "axes time, lat, lon; time from" in halocline("info", "a.nc").stdout


def start_from(halocline, keys, *more, **options):
    overrides = sets(
        "grid={ boundary = 'wrap' }", f"fields.u.initial={{ file = 'a.nc', {keys} }}", "time.steps=0", *more
    )
    return halocline("run", "heat.toml", "--overwrite", *overrides, **options).stderr


def assert_lies_at_its_coordinates(time):
    with h5py.File("heat.out/final.h5") as file:
        np.testing.assert_allclose(file["u"], 100 * file["y"][...][:, None] + file["x"] + 1e4 * time)


@pytest.mark.parametrize("more", [[], ["grid.x={}", "grid.y={ points = 4 }"]])
def test_like_lays_an_input_at_its_coordinates(halocline, more):
    write_climate()
    assert start_from(halocline, "select.time = -1", "grid.like=u", *more, ranks=3) == ""
    assert_lies_at_its_coordinates(3)
    write_climate(order=("lon", "lat", "time"))
    assert "transpose = true" in start_from(halocline, "select.t = 0", "grid.like=u")
    assert start_from(halocline, "select.t = 0, transpose = true", "grid.like=u", *more, ranks=2) == ""
    assert_lies_at_its_coordinates(1)


def test_like_counts_padding_and_resampling(halocline):
    write_climate()
    start_from(
        halocline, "select.time = 0, pad = 2, resample = 'linear'", "grid.like=u", "grid.x=16", "grid.y=8"
    )
    with h5py.File("heat.out/final.h5") as file:
        np.testing.assert_allclose(file["x"], -1.25 + 1.25 * (np.arange(16) - 1.5))
        np.testing.assert_allclose(
            file["u"][2:-2, 3:-3], 100 * file["y"][2:-2][:, None] + file["x"][3:-3] + 1e4
        )


def test_coordinates_that_disagree_with_the_grid_are_warned_of(halocline):
    write_climate()
    warnings = start_from(halocline, "select.time = 0")
    assert 'flip = ["y"]' in warnings and "2.5 along x, where the grid has 1" in warnings
    own = ["grid.x={ spacing = 2.5, origin = -1.25 }", "grid.y={ spacing = 10, origin = -5 }"]
    assert start_from(halocline, "select.time = 0, flip = ['y']", *own) == ""
    assert_lies_at_its_coordinates(1)
    assert start_from(halocline, "select.time = 0, coordinates = 'ignore'") == ""
    assert "select = { time = 0 }" in start_from(halocline, "dataset = 'v'", "grid.x=6", "grid.y=4", status=2)
    assert "no index 3 along time" in start_from(halocline, "select.time = 3", status=2)
    transposed = start_from(halocline, "select.time = 0", "grid.x=4", "grid.y=6", status=2)
    assert "it is transposed" in transposed and "resample" not in transposed
    write_climate(latitudes=(0, 1, 2, 9))
    assert "uneven along y" in start_from(halocline, "select.time = 0")
    assert "uneven coordinates along y" in start_from(halocline, "select.time = 0", "grid.like=u", status=2)


def test_plot_selects_a_channel_or_a_time(halocline):
    stack = RANDOM.random((2, 5, 3, 9, 11)).astype("f4")
    stack += np.arange(90, dtype="f4")[: 2 * 5 * 3].reshape(2, 5, 3, 1, 1)
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    for flags, (time, z, channel) in {"": (0, 2, 0), "--slice c=2,it=1,iz=4": (1, 4, 2)}.items():
        halocline("plot", "a.tif", "-o", "a.svg", *flags.split())
        np.save("plane.npy", stack[time, z, channel])
        halocline("plot", "plane.npy", "-o", "plane.svg")
        picture, plane = (Path(name).read_text() for name in ("a.svg", "plane.svg"))
        assert f"channel = {channel}" in picture and f"time = {time}" in picture
        assert picture.split("base64,")[1].split('"')[0] == plane.split("base64,")[1].split('"')[0]
        assert f">{15 * time + 3 * z + channel}.4<" in picture
    assert "only time, z, channel, y, x" in halocline("plot", "a.tif", "--slice", "w=1", status=2).stderr


def test_a_repeated_filter_a_misleading_name_and_an_overflow_are_warned_of(halocline):
    np.save("a.npy", np.full((4, 5), 1e300))
    assert "--box is given more than once" in filtered(halocline, "a.npy", "--box", 3, "--box", 5)[1]
    assert "overflow f32" in filtered(halocline, "a.npy", "--box", 3, "--dtype", "f32", ranks=2)[1]
    assert "will be HDF5" in halocline("convolve", "a.npy", "out.zarr", "--box", 3).stderr
    assert halocline("convolve", "a.npy", "box_1.5", "--box", 3).stderr == ""
