"""The CPU's own FFT, on tiles of many lengths, against direct sums."""

import h5py
import numpy as np
import pytest
from scipy import ndimage


@pytest.mark.parametrize("seed", range(12))
def test_tiles_of_any_length_give_scipys_sums_and_the_same_bits_on_any_threads(halocline, seed):
    random = np.random.default_rng(seed)
    dims, dtype = 1 + seed % 3, ["f4", "f8"][seed % 2]
    # With colours after them, the filtered axes have a stride.
    shape = [*random.integers(1, [20000, 600, 70][dims - 1], dims), *[2] * (seed % 4 == 3)]
    array, kernel = random.random(shape).astype(dtype), random.normal(size=random.integers(1, 8, dims))
    mode = ["reflect", "constant", "wrap", "mirror", "nearest"][seed % 5]
    np.save("in.npy", array)
    np.save("kernel.npy", kernel)
    flags = ["--kernel", "kernel.npy", "--axes", ",".join("012"[:dims]), "--mode", mode, "--cval", 0.5]
    results = []
    for threads in (1, 3):
        halocline(
            "convolve",
            "in.npy",
            f"{threads}.h5",
            *flags,
            "--method",
            "fft",
            "--backend",
            "cpu",
            "--threads",
            threads,
        )
        with h5py.File(f"{threads}.h5") as file:
            results.append(file["data"][...])
    assert results[0].tobytes() == results[1].tobytes()
    whole = kernel.reshape(kernel.shape + (1,) * (array.ndim - dims))
    expected = ndimage.convolve(array.astype(float), whole, mode=mode, cval=0.5)
    assert np.abs(results[0] - expected).max() < 10 * np.finfo(dtype).eps * np.abs(kernel).sum()
