#!/usr/bin/env python3
"""Times halocline.ndimage beside CuPy on a GPU, or with --cpu beside SciPy and scikit-image, in one run.

Each is called as a user calls it, in f32, and makes a new array for its result.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from halocline import ndimage

ITERATIONS = 10


def seconds(call: Callable[[], object], wait: Callable[[], object], most: float) -> float:
    """The median of up to nine calls, after one that may compile."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 10 and sum(times[1:]) < most):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def deconvolved_by_cupy(image: Any, psf: Any) -> Any:
    cupy, signal = importlib.import_module("cupy"), importlib.import_module("cupyx.scipy.signal")
    estimate = cupy.full_like(image, 0.5)
    for _ in range(ITERATIONS):
        ratio = image / (signal.fftconvolve(estimate, psf, "same") + 1e-12)
        estimate *= signal.fftconvolve(ratio, cupy.flip(psf), "same")
    return estimate


def deconvolved_by_scikit_image(image: Any, psf: Any) -> Any:
    return importlib.import_module("skimage.restoration").richardson_lucy(image, psf, ITERATIONS, clip=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each filter and library")
    options = parser.parse_args()
    arrays = importlib.import_module("numpy" if options.cpu else "cupy")
    peer = importlib.import_module("scipy.ndimage" if options.cpu else "cupyx.scipy.ndimage")
    wait = (lambda: None) if options.cpu else arrays.cuda.Device().synchronize
    random = arrays.random.default_rng(1)
    shapes = (
        [(2048,) * 2, (256,) * 3, (128, 256, 256)]
        if options.cpu
        else [(16384,) * 2, (640,) * 3, (256, 512, 512)]
    )
    picture, volume, scan, kernel, psf = (
        random.random(shape, np.float32) for shape in [*shapes, (7, 7), (31,) * 3]
    )
    psf /= psf.sum()

    def report(name: str, cells: int, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
        own, other = (cells / seconds(call, wait, options.seconds) / 1e9 for call in (ours, theirs))
        print(f"{name:<44} {own:>10.4g} {other:>10.4g} {own / other:>6.1f}", flush=True)

    def compare(name: str, array: Any, value: Any) -> None:
        label = f"{name} {'7x7' if value is kernel else value}, {'x'.join(map(str, array.shape))}"
        report(
            label,
            array.size,
            lambda: getattr(ndimage, name)(array, value),
            lambda: getattr(peer, name)(array, value),
        )

    print(f"{'Gcell/s':<44} {'Halocline':>10} {peer.__name__.partition('.')[0]:>10} {'ratio':>6}")
    compare("gaussian_filter", random.random((640,) * 3, np.float32), 2)
    # Rows of an odd length are not aligned.
    compare("gaussian_filter", volume[..., 1:].copy(), 2)
    compare("convolve", picture, kernel)
    compare("gaussian_filter", volume, 8)
    compare("gaussian_gradient_magnitude", volume, 2)
    compare("median_filter", picture, 3)
    compare("median_filter", picture, 5)
    compare("median_filter", volume, 3)
    compare("minimum_filter", volume, 7)
    deconvolved = deconvolved_by_scikit_image if options.cpu else deconvolved_by_cupy
    report(
        "richardson_lucy 31^3, an iteration",
        scan.size * ITERATIONS,
        lambda: ndimage.richardson_lucy(scan, psf, ITERATIONS, mode="constant"),
        lambda: deconvolved(scan, psf),
    )
    small = iter([random.random((8, 9, 30 + k), np.float32) for k in range(10)])
    each = seconds(lambda: ndimage.gaussian_filter(next(small), 2), wait, options.seconds)
    print(f"a Gaussian on a small array of a new shape takes {each * 1e3:.3f} ms")


if __name__ == "__main__":
    main()
