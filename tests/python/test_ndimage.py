"""halocline.ndimage against SciPy and the command."""

import inspect
import os
import re
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import command, same_bits, stored
from scipy import ndimage as theirs
from scipy.signal import fftconvolve

import halocline
from halocline import ndimage as ours

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
SEEDS = range(5000 if "HALOCLINE_TEST_FULL" in os.environ else 400)
# docs/convolve.md explains these.
SCIPY_TESTS_THAT_DIFFER = {
    "test_gauss03",
    "test_multiple_modes_sequentially",
    "test_gaussian_filter",
    "test_gaussian_filter_float16",
    "test_gaussian_gradient_magnitude01",
    "test_gaussian_gradient_magnitude02",
}


def test_scipys_own_tests_pass():
    words = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-p",
        "scipy_swap",
        "--tb=no",
    ]
    path = os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])
    output = subprocess.run(
        [*words, "--pyargs", "scipy.ndimage.tests.test_filters"],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": path},
    ).stdout
    assert int(re.search(r"called (\d+) times", output)[1]) > 1000
    assert int(re.search(r"(\d+) passed", output)[1]) > 1000
    assert set(re.findall(r"(?m)^(?:FAILED|ERROR) \S*::(\w+)", output)) <= SCIPY_TESTS_THAT_DIFFER


@pytest.mark.parametrize("name", [name for name in ours.__all__ if hasattr(theirs, name)])
def test_the_signature_begins_as_scipys(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(one.name, one.default, one.kind) for one in found if one.kind != one.VAR_KEYWORD]

    assert parameters(ours)[: len(parameters(theirs))] == parameters(theirs)


def random_call(seed):
    """A function's name, an array of any type and strides, and the other arguments."""
    random = np.random.default_rng(seed)
    dims = random.integers(1, 6)
    dtype = np.dtype(random.choice(["u1", "i2", ">u2", "i4", "i8", "f4", "f4", ">f8", "f8", "c8", "c16"]))
    shape = random.integers(8, [500, 90, 30, 11, 9][dims - 1], dims)
    values = random.uniform(0, 100, (2, *shape))
    # Flat parts show whether whole numbers are cut off as in SciPy.
    values[:, : shape[0] // 2] = 77
    array = (values[0] + 1j * values[1] if dtype.kind == "c" else values[0]).astype(dtype)
    array = [array, np.asfortranarray(array), array[::-1], np.repeat(array, 2, -1)[..., ::2]][seed % 4]
    size = [int(n) for n in random.integers(1, [8, 8, 5, 4, 3][dims - 1], dims)]
    origin = [int(random.integers(-(n // 2), (n + 1) // 2)) for n in size]
    mode, modes = str(random.choice(MODES)), [str(one) for one in random.choice(MODES, dims)]
    sigma, axis = (
        list(random.uniform(0.3, 1.5, dims) * (random.random(dims) < 0.8)),
        int(random.integers(-dims, dims)),
    )
    kernel = random.random(size) / np.prod(size) * (1 + 1j if dtype.kind == "c" and seed % 3 == 0 else 1)
    line = [random.random(size[0]), np.ones(size[0]) / size[0], [-1, 0, 1]][seed % 3]
    footprint = random.random(size) < 0.7
    footprint.flat[0] = True
    calls = [
        ("convolve", {"weights": kernel, "origin": origin, "mode": mode}),
        ("correlate", {"weights": np.ones(size) / np.prod(size), "origin": origin, "mode": mode}),
        ("convolve1d", {"weights": line, "axis": axis, "mode": mode}),
        ("correlate1d", {"weights": line, "axis": axis, "mode": mode}),
        ("gaussian_filter", {"sigma": sigma, "mode": modes}),
        ("uniform_filter", {"size": size, "origin": origin, "mode": modes}),
        ("laplace", {"mode": modes}),
        ("sobel", {"axis": axis, "mode": modes}),
        ("prewitt", {"axis": axis, "mode": modes}),
        ("gaussian_filter", {"sigma": sigma, "order": list(random.integers(0, 4, dims)), "mode": modes}),
        ("gaussian_laplace", {"sigma": sigma, "mode": modes}),
        ("gaussian_gradient_magnitude", {"sigma": sigma, "mode": modes}),
        ("median_filter", {"footprint": footprint, "origin": origin, "mode": mode}),
        ("minimum_filter", {"size": size, "origin": origin, "mode": modes}),
        ("maximum_filter", {"footprint": footprint, "origin": origin, "mode": mode}),
    ]
    name, arguments = calls[random.integers(11 if dtype.kind == "c" else len(calls))]
    # A derivative of a flat part is rounding alone, and SciPy's exponential differs between processors.
    if (
        dtype.kind in "ui"
        and name.startswith("gaussian")
        and (name != "gaussian_filter" or "order" in arguments)
    ):
        arguments["output"] = np.float64
    return name, array, arguments | {"cval": 3.0}


def assert_near(result, expected):
    assert result.dtype == expected.dtype
    if result.dtype.kind in "ui":
        np.testing.assert_array_equal(result, expected)
    else:
        scale = max(100, np.abs(expected).max())
        np.testing.assert_allclose(result, expected, rtol=0, atol=100 * np.finfo(result.dtype).eps * scale)


class Sliced:
    """It can do nothing but be sliced."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.reads = array, array.shape, array.dtype, 0

    def __getitem__(self, where):
        self.reads += 1
        return self.array[where].copy()

    def __setitem__(self, where, values):
        self.array[where] = values


def test_random_calls_agree_with_scipy_also_in_place_and_in_pieces():
    in_pieces = 0
    for seed in SEEDS:
        name, array, arguments = random_call(seed)
        print(seed, name, array.dtype, array.shape)
        result = getattr(ours, name)(array, **arguments)
        assert_near(result, getattr(theirs, name)(array, **arguments))
        if "output" in arguments:
            continue
        same = array.astype(result.dtype)
        assert getattr(ours, name)(same, output=same, **arguments) is same and same_bits(same, result)
        stream = Sliced(array.astype(result.dtype))
        try:
            with ours.settings(memory=array.size * 2 * (array.itemsize + 4)):
                getattr(ours, name)(stream, output=stream, **arguments)
        except halocline.InputError as error:
            assert "smallest piece" in str(error)
            continue
        assert same_bits(stream.array, result)
        in_pieces += stream.reads > 2
    assert in_pieces > len(SEEDS) / 3


def test_axes_leave_the_others_alone():
    array = np.random.default_rng(1).random((6, 7, 8, 9))
    kernel = np.random.default_rng(2).random((2, 3))
    assert_near(ours.gaussian_filter(array, (1, 2), axes=(3, 1)), theirs.gaussian_filter(array, (0, 2, 0, 1)))
    assert_near(ours.convolve(array, kernel, axes=(0, 2)), theirs.convolve(array, kernel[:, None, :, None]))
    assert_near(ours.median_filter(array, 3, axes=-2), theirs.median_filter(array, (1, 1, 3, 1)))


@pytest.mark.parametrize(
    ("flags", "call"),
    [
        ("--gaussian 1,2,1.5", lambda a, k: ours.gaussian_filter(a, (1, 2, 1.5))),
        ("--gaussian 2 --axes yx --order 1,0", lambda a, k: ours.gaussian_filter(a, 2, (1, 0), axes=(1, 2))),
        ("--kernel k.npy --backend cpu", ours.convolve),
        ("--laplace", lambda a, k: ours.laplace(a)),
        (
            "--log 1 --mode constant --cval 2",
            lambda a, k: ours.gaussian_laplace(a, 1, mode="constant", cval=2),
        ),
        ("--sobel y", lambda a, k: ours.sobel(a, 1)),
        ("--box 3,4,5", lambda a, k: ours.uniform_filter(a, (3, 4, 5))),
        ("--deconvolve k.npy --iterations 2 --backend cpu", lambda a, k: ours.richardson_lucy(a, k, 2)),
        ("--threshold 0.3", lambda a, k: ours.threshold(a, 0.3)),
    ],
)
def test_a_result_has_the_commands_bits(flags, call):
    random = np.random.default_rng(3)
    array, kernel = random.random((20, 30, 40), dtype="f4"), random.random((11, 10, 11))
    np.save("in.npy", array)
    np.save("k.npy", kernel)
    command("convolve", "in.npy", "out.h5", *flags.split())
    assert same_bits(call(array, kernel), stored("out.h5", "data"))


def test_an_fft_streams_with_the_same_bits_and_gives_way_to_a_nan():
    random = np.random.default_rng(4)
    array, kernel = random.random((700, 600)), random.random((35, 33))
    assert_near(ours.convolve(array, kernel, mode="constant"), fftconvolve(array, kernel, "same"))
    for value in (1, np.nan):
        array[650, 500] = value
        whole, stream = ours.convolve(array, kernel, mode="wrap"), Sliced(array)
        with ours.settings(memory=12e6):
            assert same_bits(ours.convolve(stream, kernel, mode="wrap"), whole) and stream.reads > 3
    assert np.isnan(whole).sum() == kernel.size


def test_a_file_streams_within_the_limit():
    plane = np.random.default_rng(5).random((256, 256), dtype="f4")
    with h5py.File("scan.h5", "w") as file:
        scan = file.create_dataset("scan", (128, 256, 256), "f4", chunks=(16, 64, 256))
        scan[...] = plane
        smooth = file.create_dataset_like("smooth", scan)
        tracemalloc.start()
        with ours.settings(memory=8 << 20):
            assert ours.gaussian_filter(scan, 1, output=smooth) is smooth
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 8 << 20 < scan.nbytes / 3
        assert_near(smooth[::25], np.stack([theirs.gaussian_filter(plane, 1)] * 6))


def test_any_two_ways_to_one_store_are_filtered_in_place():
    zarr, dask, xarray = (pytest.importorskip(name) for name in ("zarr", "dask.array", "xarray"))
    array = np.random.default_rng(6).random((40, 50, 60), dtype="f4")
    # The first pieces are the same before and after.
    array[:20] = 0
    for memory in (3e5, 1e9):
        np.save("m.npy", array)
        zarr.save("z.zarr", array)
        zarr.save("d.zarr", array / 2)
        held = xarray.DataArray(array.copy())
        for source, target in [
            (np.asarray(np.load("m.npy", mmap_mode="r")), np.load("m.npy", mmap_mode="r+")),
            (zarr.open("z.zarr"), zarr.open(os.path.abspath("z.zarr"))),
            (2 * dask.from_zarr("d.zarr"), zarr.open("d.zarr")),
            (held, held.values),
        ]:
            with ours.settings(memory=memory):
                ours.gaussian_filter(source, 0.7, output=target)
            assert same_bits(np.array(target), ours.gaussian_filter(array, 0.7))


def test_a_packed_output_keeps_its_fractions():
    array = np.random.default_rng(7).random((40, 50))
    with pytest.importorskip("netCDF4").Dataset("packed.nc", "w") as file:
        axes = [file.createDimension(name, length) for name, length in zip("yx", array.shape, strict=True)]
        packed = file.createVariable("packed", "i2", axes)
        packed.scale_factor = 0.01
        with ours.settings(memory=4e4):
            ours.gaussian_filter(array, 1, output=packed)
        np.testing.assert_allclose(packed[...], theirs.gaussian_filter(array, 1), atol=0.00501)


def test_a_signal_stops_a_long_pass_in_its_middle():
    array, output = (
        np.random.default_rng(8).random((4000, 100, 100), dtype="f4"),
        np.zeros((4000, 100, 100), "f4"),
    )
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        ours.median_filter(array, 15, output=output)
    signal.signal(signal.SIGALRM, earlier)
    assert not output[-1].any()


def test_nothing_is_compiled_and_mpi_is_not_started():
    script = (
        "from halocline import _core, ndimage; ndimage.laplace([1.0, 2]); assert not _core.has_mpi_started()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"HALOCLINE_CACHE": "cache"})
    assert not Path("cache").exists()


def test_odd_arrays():
    assert ours.gaussian_filter(np.zeros((0, 3), "f4"), 1).shape == (0, 3)
    assert ours.gaussian_filter(np.float32(3), 1) == 3
    assert ours.uniform_filter(np.float16([1, 2, 6]), 3).tolist() == np.float16([4 / 3, 3, 14 / 3]).tolist()
    assert ours.maximum_filter([False, False, True], 3).tolist() == [False, True, True]
    assert ours.laplace(np.broadcast_to(np.uint8([0, 200, 0]), (2, 3)))[1].tolist() == [200, 112, 200]
    assert ours.laplace([1.0, 2, 4], output="c16").tolist() == [1, 1, -2]
    assert ours.threshold(np.float32([0.1, 0.2]), 0.1, output="f8").tolist() == [0, 1]
    unaligned = np.frombuffer(b"\0" + np.float64([1, 2, 4]).tobytes(), offset=1)
    assert ours.laplace(unaligned).tolist() == [1, 1, -2]
    assert ours.median_filter(np.uint64([2**63, 2**63, 1]), 3).tolist() == [2**63, 2**63, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda a: ours.gaussian_filter(a, 1e9), "the limit is 1024"),
        (lambda a: ours.gaussian_filter(a, np.nan), "must be finite"),
        (lambda a: ours.gaussian_filter(a, 1, order=1000), "at most 64"),
        (lambda a: ours.uniform_filter(a, 2**40), "far too large"),
        (lambda a: ours.median_filter(a, 1000), "the limit is 150000"),
        (lambda a: ours.laplace(a, mode="reflct"), "none of reflect"),
        (lambda a: ours.laplace(a.astype(str)), "takes numbers"),
        (lambda a: ours.laplace(a, output=np.broadcast_to(0.0, a.shape)), "read-only"),
        (lambda a: ours.laplace(a, output=a[1:]), "shape not correct"),
        (lambda a: ours.sobel(a, 2), "out of range"),
        (lambda a: ours.convolve(a, [1, 2]), "must match"),
        (lambda a: ours.richardson_lucy(a, -a), "cannot be normalised"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(halocline.InputError, match=cause):
        call(np.eye(4))
