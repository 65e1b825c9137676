"""Medians, thresholds, chains and deconvolution against SciPy. They run on a GPU if there is one."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import IS_FULL, MODES, listed
from scipy import ndimage, signal

SEEDS = range(300 if IS_FULL else 8)


def random_link(random, dims, kind):
    """Flags, and the SciPy call that they stand for."""
    size = random.integers(1, [20, 7, 5][dims - 1], dims)
    origin = [int(random.integers(-(length // 2), (length + 1) // 2)) for length in size]
    sigma = [round(random.uniform(0.4, 1.5), 2) for _ in size]
    order = [int(n) for n in random.integers(0, 4, dims)]
    mode = str(random.choice(MODES)) if kind == 0 else [str(m) for m in random.choice(MODES, dims)]
    window = [listed(size), f"--origin={listed(origin)}"]
    flags, call, more = [
        (["--median", *window], ndimage.median_filter, {"size": size, "origin": origin}),
        (["--minimum", *window], ndimage.minimum_filter, {"size": size, "origin": origin}),
        (["--maximum", *window], ndimage.maximum_filter, {"size": size, "origin": origin}),
        (["--box", *window], ndimage.uniform_filter, {"size": size, "origin": origin}),
        (
            ["--gaussian", listed(sigma), "--order", listed(order)],
            ndimage.gaussian_filter,
            {"sigma": sigma, "order": order},
        ),
        (["--gradient-magnitude", listed(sigma)], ndimage.gaussian_gradient_magnitude, {"sigma": sigma}),
        (["--log", listed(sigma)], ndimage.gaussian_laplace, {"sigma": sigma}),
        (["--sobel", 0], ndimage.sobel, {"axis": 0}),
    ][kind]
    flags += ["--mode", mode if kind == 0 else listed(mode), "--cval", 0.3]
    return flags, lambda array: call(array, mode=mode, cval=0.3, **more)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_chains_agree_with_scipy_and_keep_their_bits(convolve, seed):
    random = np.random.default_rng(seed)
    dims = [3, 2, 3, 1][seed % 4]
    expected = array = random.random(random.integers(25, [3000, 300, 45][dims - 1], dims))
    flags = []
    for kind in [seed % 8, *random.integers(0, 8, random.integers(0, 3))]:
        link, call = random_link(random, dims, kind)
        flags += ["--then", *link]
        expected = call(expected)
    result = convolve(array, *flags[1:])
    np.testing.assert_allclose(result, expected, atol=1e-12 * max(1, np.abs(expected).max()))
    elsewhere = ["--backend", ["cpu", "reference"][seed // 4 % 2], "--memory", "24M"]
    assert convolve(array, *flags[1:], *elsewhere, ranks=3).tobytes() == result.tobytes()


def test_a_chain_has_the_bits_of_its_filters_one_by_one(convolve):
    random = np.random.default_rng(1)
    array, kernel = random.random((90, 700), dtype="f4"), random.random((35, 33))
    np.save("k.npy", kernel)
    links = [["--median", 3], ["--kernel", "k.npy"], ["--gaussian", "0,2"], ["--maximum", 13]]
    expected = array
    for link in links:
        expected = convolve(expected, *link, "--mode", "wrap")
    flags = [word for link in links for word in ["--then", *link]][1:]
    for ranks in (1, 3):
        assert convolve(array, *flags, "--mode", "wrap", ranks=ranks).tobytes() == expected.tobytes()


def test_an_opening_and_a_threshold_give_a_mask_of_bytes(convolve):
    array = np.random.default_rng(2).integers(0, 256, (9, 30, 31), dtype="u1")
    mask = convolve(array, "--minimum", 3, "--then", "--maximum", 3, "--then", "--threshold", 20, ranks=2)
    assert mask.dtype == "u1"
    np.testing.assert_array_equal(mask, ndimage.grey_opening(array, 3) > 20)
    assert list(convolve([1, 2, 3, np.nan], "--threshold", 2, "--dtype", "f32")) == [0, 0, 1, 0]
    assert list(convolve(np.float32([0.1, 0.2]), "--threshold", 0.1, "--dtype", "f64")) == [0, 1]


@pytest.mark.parametrize("size", [3, 13])
def test_a_nan_reaches_the_medians_whose_window_holds_it(convolve, size):
    array = np.random.default_rng(3).normal(size=(40, 50))
    array[3, 4], array[30:, 30:], array[:12, 30:] = np.nan, -np.inf, np.inf
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(array, size // 2, "symmetric"), (size, size))
    np.testing.assert_array_equal(convolve(array, "--median", size), np.median(windows, axis=(2, 3)))


def test_sizes_may_be_in_the_files_units(halocline):
    array = np.random.default_rng(4).random((10, 20, 21))
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=array).attrs["element_size_um"] = [0.5, 0.1, 0.1]
    halocline("convolve", "in.h5", "out.h5", "--gaussian", "250nm", "--then", "--median", "1,0.3um,0.3um")
    expected = ndimage.median_filter(ndimage.gaussian_filter(array, [0.5, 2.5, 2.5]), [1, 3, 3])
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(file["data"], expected, rtol=1e-13)


def richardson_lucy(image, psf, iterations):
    """The iteration as scikit-image documents it, unclipped."""
    psf, estimate = psf / psf.sum(), np.full(image.shape, 0.5)
    for _ in range(iterations):
        ratio = image / (signal.fftconvolve(estimate, psf, "same") + 1e-12)
        estimate = estimate * signal.fftconvolve(ratio, np.flip(psf), "same")
    return estimate


@pytest.mark.parametrize(
    ("shape", "size", "method"),
    [
        ((40, 50, 330), (12, 11, 10), "fft"),
        ((60, 70), (4, 5), "direct"),
        ((30, 20, 21), (5, 4, 3), "separable"),
    ],
)
def test_deconvolution_is_richardson_and_lucys_in_memory_and_from_files(convolve, shape, size, method):
    random = np.random.default_rng(5)
    image, psf = 100 * random.random(shape) + 1, 7 * random.random(size)
    if method == "separable":
        psf = np.einsum("i,j,k", *(random.random(length) for length in size))
    np.save("psf.npy", psf)
    flags = ["--deconvolve", "psf.npy", "--iterations", 3, "--mode", "constant", "--backend", "cpu"]
    result = convolve(image, *flags)
    assert f"{method} method" in convolve.output and "trips" not in convolve.output
    np.testing.assert_allclose(result, richardson_lucy(image, psf, 3), rtol=1e-10)
    assert convolve(image, *flags, ranks=3).tobytes() == result.tobytes()
    assert "in 7 trips" in convolve.output
    assert not list(Path().glob(".*"))
    np.testing.assert_allclose(convolve(image, *flags[:-2]), result, rtol=1e-10)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--median 3 --then", "exactly one filter"),
        ("--median 3 --threshold 1", "with --then between them"),
        ("--median 2.5", "whole numbers"),
        ("--median 999", "the limit is 150000"),
        ("--median 3 --nan ignore", "not for --median"),
        ("--box 3 --order 1", "--order is for --gaussian"),
        ("--gaussian 1um", "--gaussian '1um'"),
        ("--gaussian 1parsec", "with a unit as in"),
        ("--box 3 --mode wrap,wrap,wrap", "--mode has 3 values"),
        ("--deconvolve zero.npy", "cannot be normalised"),
        ("--deconvolve in.npy --iterations 0", "from 1 to 10000"),
        ("--threshold nan", "nothing is above"),
    ],
)
def test_mistakes_are_named(halocline, flags, cause):
    np.save("in.npy", np.eye(4))
    np.save("zero.npy", np.zeros((3, 3)))
    assert cause in halocline("convolve", "in.npy", "out.h5", *flags.split(), status=2).stderr


def test_a_sigma_of_0_under_a_derivative_gets_a_warning(halocline):
    np.save("in.npy", np.eye(4))
    assert "--axes" in halocline("convolve", "in.npy", "out.h5", "--gradient-magnitude", "0,1").stderr


def test_a_queued_chain_keeps_its_order(halocline):
    np.save("in.npy", np.eye(4))
    chain = "--maximum 3 --then --laplace --then --minimum 3 --mode wrap --then --maximum 5"
    assert chain in halocline("submit", "convolve", "in.npy", "out.h5", *chain.split(), "--dry-run").stdout
