"""`halocline convolve` against scipy.ndimage. It runs on a GPU if there is one."""

import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import IS_FULL, MODES, command, listed, sets
from scipy import ndimage

SEEDS = range(400 if IS_FULL else 16)


@pytest.mark.parametrize("ranks", [1, 7])
def test_the_known_small_results(convolve, ranks):
    for mode, expected in zip(MODES, ["3443", "3432", "3444", "3412", "3400"], strict=True):
        result = convolve([1.0, 2, 3, 4], "--mode", mode, kernel=[1, 0, 0, 0, 0], ranks=ranks)
        assert list(result) == [int(digit) for digit in expected]
    assert list(convolve([0, 0, 1, 0, 0], kernel=[1, 2], ranks=ranks)) == [0, 1, 2, 0, 0]
    assert list(convolve([0, 0, 1, 0, 0], "--correlate", kernel=[1, 2], ranks=ranks)) == [0, 0, 2, 1, 0]
    wrapped = convolve(range(1, 10), "--mode", "wrap", kernel=[1, -1, 0, 1, -1], ranks=ranks)
    assert list(wrapped) == [2, -7, 2, 2, 2, 2, 2, -7, 2]
    assert list(convolve(np.uint8([0, 200, 0]), "--laplace", ranks=ranks)) == [200, -400, 200]
    row = np.where(np.arange(9000) == 4500, np.nan, 1)
    assert list(np.flatnonzero(np.isnan(convolve(row, "--box", 5, ranks=ranks)))) == list(range(4498, 4503))


@pytest.mark.parametrize(
    ("mode", "padding"), list(zip(MODES, ["symmetric", "reflect", "edge", "wrap", "constant"], strict=True))
)
@pytest.mark.parametrize(
    ("shape", "size", "method"),
    [((2, 2), (9, 9), "fft"), ((2, 2), (9, 9), "auto"), ((1, 6), (3, 4), "auto"), ((50,), (41,), "auto")],
)
def test_a_kernel_wider_than_the_array_is_as_padding_first(convolve, mode, padding, shape, size, method):
    random = np.random.default_rng(1)
    array, kernel = random.random(shape), random.random(size)
    expected = ndimage.convolve(np.pad(array, 50, mode=padding), kernel)[(slice(50, -50),) * len(shape)]
    result = convolve(array, "--mode", mode, "--method", method, kernel=kernel, ranks=5)
    np.testing.assert_allclose(result, expected, rtol=1e-13)


def random_filter(random, dims):
    """Flags, a kernel or None, and the SciPy call that they stand for."""
    size = random.integers(1, [40, 9, 6][dims - 1], dims)
    origin = [int(random.integers(-(length // 2), (length + 1) // 2)) for length in size]
    sigma = [round(random.choice([0, 1, 1, 1]) * random.uniform(0.3, 2), 2) for _ in size]
    truncate, axis = random.choice([2.5, 4]), random.integers(-dims, dims)
    dense = random.normal(size=size) * (random.random(size) < 0.9)
    product = np.prod(np.meshgrid(*(random.normal(size=n) for n in size), indexing="ij"), axis=0)
    shift = [f"--origin={listed(origin)}"]
    return [
        (shift, dense, lambda a, **k: ndimage.convolve(a, dense, origin=origin, **k)),
        ([*shift, "--correlate"], dense, lambda a, **k: ndimage.correlate(a, dense, origin=origin, **k)),
        (shift, product, lambda a, **k: ndimage.convolve(a, product, origin=origin, **k)),
        (
            ["--gaussian", listed(sigma), "--truncate", truncate],
            None,
            lambda a, **k: ndimage.gaussian_filter(a, sigma, truncate=truncate, **k),
        ),
        (
            [*shift, "--box", listed(size)],
            None,
            lambda a, **k: ndimage.uniform_filter(a, size, origin=origin, **k),
        ),
        (["--laplace"], None, ndimage.laplace),
        (["--log", listed(sigma)], None, lambda a, **k: ndimage.gaussian_laplace(a, sigma, **k)),
        (["--sobel", axis], None, lambda a, **k: ndimage.sobel(a, axis, **k)),
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_filters_agree_with_scipy_and_keep_their_bits(convolve, seed):
    random = np.random.default_rng(seed)
    dims = [2, 3, 1][seed % 3]
    dtype = np.dtype(random.choice(["u1", "i2", ">u2", "i4", "f2", "f4", "f4", "f8", "f8"]))
    array = random.uniform(0, 100, random.integers(12, [3000, 300, 50][dims - 1], dims)).astype(dtype)
    flags, kernel, scipy_filter = random_filter(random, dims)[seed % 8]
    mode = MODES[seed % 5]
    method = random.choice(["auto", "direct", "fft", "auto" if seed % 8 < 2 else "separable"])
    flags = [*flags, "--mode", mode, "--method", method, "--cval", 7.5 * (mode == "constant")]

    result = convolve(array, *flags, kernel=kernel)
    expected = scipy_filter(array.astype(float), mode=mode, cval=7.5)
    assert result.dtype == np.promote_types(dtype, "f4").newbyteorder("=")
    assert np.abs(result - expected).max() <= 30 * np.finfo(result.dtype).eps * max(
        100, np.abs(expected).max()
    )
    elsewhere = (
        [] if method == "fft" else ["--backend", random.choice(["cpu", "reference"]), "--memory", "24M"]
    )
    assert convolve(array, *flags, *elsewhere, kernel=kernel, ranks=3).tobytes() == result.tobytes()


@pytest.mark.parametrize("mode", ["mirror", "wrap"])
def test_fft_gives_the_same_bits_on_any_ranks_and_memory(convolve, mode):
    random = np.random.default_rng(2)
    array, kernel = random.random((2300, 2200), dtype="f4"), random.random((35, 33))
    alone = convolve(array, "--mode", mode, kernel=kernel)
    assert "fft method" in convolve.output
    assert (
        convolve(array, "--mode", mode, "--memory", "900M", kernel=kernel, ranks=4).tobytes()
        == alone.tobytes()
    )
    np.testing.assert_allclose(
        alone, convolve(array, "--mode", mode, "--method", "direct", kernel=kernel), rtol=1e-5
    )


def test_an_fft_is_not_used_where_it_would_spread_a_nan(convolve, halocline):
    array, kernel = np.ones((700, 300)), np.random.default_rng(3).random((35, 35))
    array[650, 150] = np.nan
    assert np.isnan(convolve(array, kernel=kernel, ranks=2)).sum() == kernel.size
    assert "direct method" in convolve.output
    refusal = halocline("convolve", "in.npy", "no.h5", "--kernel", "kernel.npy", "--method", "fft", status=2)
    assert "has a NaN" in refusal.stderr
    assert not list(Path().glob("*no.h5*"))


@pytest.mark.parametrize(("mode", "cval"), [("reflect", 0), ("constant", 2), ("constant", np.nan)])
def test_ignoring_nans_is_normalised_convolution(convolve, mode, cval):
    random = np.random.default_rng(4)
    array = np.where(random.random((40, 50)) < 0.3, np.nan, random.random((40, 50)))
    array[10:25, 10:25] = np.nan
    sums = ndimage.gaussian_filter(np.nan_to_num(array), 1, mode=mode, cval=np.nan_to_num(cval))
    shares = ndimage.gaussian_filter(1.0 - np.isnan(array), 1, mode=mode, cval=1 - np.isnan(cval))
    result = convolve(array, "--gaussian", 1, "--nan", "ignore", "--mode", mode, "--cval", cval, ranks=2)
    assert np.isnan(result).sum() >= 49
    np.testing.assert_allclose(result, sums / np.where(shares > 0, shares, np.nan), rtol=1e-13)


def test_an_integer_output_rounds_and_saturates(convolve):
    values = [-1e30, -3.5, 0.5, 1.5, 2.6, 254.5, 300, 1e30, np.nan]
    assert list(convolve(values, "--box", 1, "--dtype", "uint8")) == [0, 0, 0, 2, 3, 254, 255, 255, 0]
    assert list(convolve(values, "--box", 1, "--dtype", "i64")) == [
        -(2**63),
        -4,
        0,
        2,
        3,
        254,
        300,
        2**63 - 1,
        0,
    ]
    assert convolve(np.uint8([1, 2]), "--box", 3, "--dtype", "f64")[0] == pytest.approx(4 / 3, rel=1e-15)


def test_a_limit_that_the_program_itself_fills_gets_a_warning(halocline):
    np.save("in.npy", np.ones((8, 8), "f4"))
    warning = "the program and its libraries take most of --memory"
    assert warning in halocline("convolve", "in.npy", "low.h5", "--box", 3, "--memory", "8M").stderr
    assert warning not in halocline("convolve", "in.npy", "high.h5", "--box", 3, "--memory", "16G").stderr


@pytest.mark.skipif("HALOCLINE_TEST_SANITIZED" in os.environ, reason="the sanitizers' own memory would count")
def test_a_volume_four_times_the_memory_runs_within_it(halocline):
    shape, memory = (160, 640, 1024), 100 << 20
    plane = np.random.default_rng(5).random(shape[1:], dtype="f4")
    with h5py.File("in.h5", "w") as file:
        volume = file.create_dataset("v", shape, "f4")
        for z in range(shape[0]):
            volume[z] = plane * z
    arguments = [
        "convolve",
        "in.h5",
        "out.h5",
        "--gaussian",
        "1",
        "--memory",
        memory,
        "--backend",
        "cpu",
        "--overwrite",
    ]
    # The process's own mark: the kernel's count would include the compiler, and this interpreter before exec.
    with subprocess.Popen(command(arguments)) as process:
        peak = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")
            peak = int(status[1].split()[0]) << 10 if len(status) > 1 else peak
            time.sleep(0.005)
    assert process.returncode == 0
    assert memory / 4 < peak <= memory
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(
            file["data"][20:140:7] / np.arange(20, 140, 7)[:, None, None],
            [ndimage.gaussian_filter(plane, 1)] * 18,
            rtol=2e-6,
        )
    for name in ("in.h5", "out.h5"):
        Path(name).unlink()


def test_an_interrupted_run_leaves_nothing(halocline):
    np.save("in.npy", np.zeros((200, 200, 200), "u1"))
    with subprocess.Popen(
        command(["convolve", "in.npy", "out.h5", "--gaussian", "9", "--backend", "reference"]),
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        assert list(Path().glob(".out.h5*"))
        process.send_signal(signal.SIGTERM)
    assert not list(Path().glob("*out.h5*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.h5:a in.h5:b --box 3 --overwrite", "it is an input too"),
        ("in.h5:a link.h5 --box 3 --overwrite", "it is an input too"),
        ("in.h5:a heat.toml --box 3", "it exists already"),
        ("in.h5:a nowhere/out.h5 --box 3", "No such file or directory"),
        ("in.h5:a out.npy --box 3", "is HDF5 or TIFF"),
        ("in.h5 out.h5 --box 3", "several arrays, so name one"),
        ("in.h5:aa out.h5 --box 3", "did you mean '/a'"),
        ("in.h5:a out.h5", "exactly one filter"),
        ("in.h5:a out.h5 --gaussian 1,2,3", "has 3 values, but the input has 2 axes"),
        ("in.h5:a out.h5 --gaussian nan", "a finite number"),
        ("in.h5:a out.h5 --gaussian 1e9", "the limit is 1024"),
        ("in.h5:a out.h5 --box 4 --origin 2", "from -2 to 1"),
        ("in.h5:a out.h5 --sobel z", "no axis 'z'"),
        ("in.h5:a out.h5 --laplace --nan ignore", "weights sum to 0"),
        ("in.h5:a out.h5 --kernel in.h5:row", "the same number of axes"),
        ("in.h5:a out.h5 --kernel in.h5:a --method separable", "not a product"),
        ("in.h5:a out.h5 --box 3 --mode reflct", "did you mean 'reflect'"),
        ("in.h5:a out.h5 --box 3 --memory 2", "raise --memory"),
        ("in.h5:a out.h5 --box 3 --memory lots", "a size such as"),
    ],
)
def test_bad_input_is_refused_once_and_changes_nothing(halocline, arguments, cause):
    with h5py.File("in.h5", "w") as file:
        file["a"], file["row"] = np.eye(4), np.ones(3)
    Path("link.h5").symlink_to("in.h5")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ranks = 2 if "memory" in arguments or "link" in arguments else 1
    assert halocline("convolve", *arguments.split(), status=2, ranks=ranks).stderr.count(cause) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_convolve_and_correlate_in_a_case(halocline):
    random = np.random.default_rng(6)
    start, large = random.random((30, 20)), random.random((11, 12)) / 60
    np.save("start.npy", start)
    np.savetxt("large.txt", large)
    update = "u = correlate(u^2, small) + convolve(u, large) - convolve(u, smooth)"
    kernels = "kernels={ large.file = 'large.txt', smooth.gaussian = [0.5, 1] }"
    overrides = [
        "grid={ boundary = 'mirror' }",
        "fields.u.initial={ file = 'start.npy' }",
        kernels,
        "kernels.small=[[0, 0.25], ['1 / 8', 0], [0, 0.5]]",
        f"model.update={update}",
        "time.steps=1",
    ]
    halocline("run", "heat.toml", *sets(*overrides), ranks=2)
    expected = (
        ndimage.correlate(start**2, [[0, 0.25], [0.125, 0], [0, 0.5]], mode="mirror")
        + ndimage.convolve(start, large, mode="mirror")
        - ndimage.gaussian_filter(start, [0.5, 1], mode="mirror")
    )
    with h5py.File("heat.out/final.h5") as file:
        np.testing.assert_allclose(file["u"], expected, atol=1e-14)
