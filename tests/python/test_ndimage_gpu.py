"""Filters on the arrays of CuPy, PyTorch and JAX give the CPU's bits, and stay on the GPU."""

import os
from pathlib import Path

import numpy as np
import pytest
from conftest import same_bits, script
from test_ndimage import assert_near, random_call

import halocline
from halocline import ndimage

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
VOLUME = np.random.default_rng(1).random((30, 70, 140), dtype="f4")


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


def test_random_calls_on_cupy_have_the_cpus_bits(cupy):
    for seed in range(60):
        name, array, arguments = random_call(seed)
        print(seed, name, array.dtype, array.shape)
        given = cupy.asarray(array.astype(array.dtype.newbyteorder("="))[::-1].copy())[::-1]
        result = getattr(ndimage, name)(given, **arguments)
        assert isinstance(result, cupy.ndarray)
        assert same_bits(result.get(order="C"), getattr(ndimage, name)(array, **arguments))


def test_outputs_and_ffts_on_cupy(cupy):
    volume, kernel = cupy.asarray(VOLUME), np.random.default_rng(2).random((11, 12, 11))
    assert_near(ndimage.convolve(volume, cupy.asarray(kernel)).get(), ndimage.convolve(VOLUME, kernel))
    assert_near(ndimage.richardson_lucy(volume, kernel, 3).get(), ndimage.richardson_lucy(VOLUME, kernel, 3))
    half = ndimage.laplace(volume, output="f2")
    assert same_bits(half.get(), ndimage.laplace(VOLUME, output="f2"))
    assert ndimage.gaussian_filter(volume, 2, output=volume) is volume
    assert same_bits(volume.get(), ndimage.gaussian_filter(VOLUME, 2))
    volume[15, 30, 30] = np.nan
    assert int(cupy.isnan(ndimage.convolve(volume, kernel)).sum()) == kernel.size
    with pytest.raises(halocline.InputError, match="where the input is"):
        ndimage.laplace(volume, output=VOLUME.copy())


def test_a_tensor_is_filtered_in_its_streams_order(torch):
    ndimage.gaussian_filter(torch.zeros(9, 9, 9, device="cuda"), 2)
    given = torch.from_numpy(VOLUME).cuda()
    volume = torch.zeros_like(given)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(300_000_000)
        volume += given
        doubled = 2 * ndimage.gaussian_filter(volume, 2)
        assert same_bits(doubled.cpu().numpy(), 2 * ndimage.gaussian_filter(VOLUME, 2))
    turned = ndimage.median_filter(given.permute(2, 0, 1).requires_grad_(), 3, output=torch.float64)
    assert same_bits(turned.cpu().numpy(), ndimage.median_filter(VOLUME.transpose(2, 0, 1), 3, output="f8"))
    assert ndimage.laplace(given.half()).dtype == torch.float16
    assert isinstance(ndimage.laplace(given.cpu()), np.ndarray)


def test_jax_and_views_stay_on_the_gpu(cupy):
    jax = pytest.importorskip("jax")
    result = ndimage.gaussian_filter(jax.numpy.asarray(VOLUME) * 2, 2)
    assert isinstance(result, jax.Array) and result.device.platform == "gpu"
    assert same_bits(np.asarray(result), ndimage.gaussian_filter(VOLUME * 2, 2))
    solver = halocline.Solver("drift.toml", backend="cuda")
    assert same_bits(cupy.from_dlpack(ndimage.laplace(solver.view("u"))).get(), ndimage.laplace(solver["u"]))


def test_another_shape_or_other_weights_compile_nothing(cupy):
    script(
        """
        import cupy, numpy, pathlib
        from halocline import ndimage

        counts = []
        for shape in [(5, 6, 7), (64, 33, 801), (1, 200, 64)]:
            volume = cupy.ones(shape, "f4")
            ndimage.gaussian_filter(volume, 2 + shape[0] / 1000)
            ndimage.convolve(volume[0], numpy.random.random((7, 7)))
            counts.append(len(list(pathlib.Path("cache").rglob("*"))))
        assert 0 < counts[0] == counts[-1], counts
        """,
        HALOCLINE_CACHE=str(Path("cache").absolute()),
    )
