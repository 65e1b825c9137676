"""Kernels in a case that are too large for a direct sum, and so run as passes."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import datasets, sets
from scipy import ndimage

START = np.random.default_rng(0).random((13, 31, 34))
CASE = """\
[grid]
boundary = "reflect"
[parameters]
sigma = 7
[fields]
u.initial = { file = "start.npy" }
[kernels]
wide = { gaussian = "sigma" }
[model]
update = "u = convolve(u, wide)"
[time]
steps = 1
"""
# With this kernel, which nothing uses, a case is too large for direct sums.
IN_PASSES = "kernels.unused={ gaussian = 7 }"


@pytest.fixture
def run(halocline):
    np.save("start.npy", START)
    Path("case.toml").write_text(CASE)

    def call(*overrides, backend="reference", **options):
        flags = ["-o", "out", "--overwrite", "--backend", backend]
        result = halocline("run", "case.toml", *flags, *sets(*overrides), **options)
        if result.returncode != 0:
            return result.stderr
        with h5py.File("out/final.h5") as file:
            return file["u"][...]

    return call


@pytest.mark.parametrize(
    ("rule", "mode"),
    [
        ("periodic", "wrap"),
        *((mode, mode) for mode in ("reflect", "mirror", "nearest")),
        ("{ constant = 2 }", "constant"),
    ],
)
def test_a_gaussian_of_sigma_7_is_scipys(run, rule, mode):
    result = run(f"grid.boundary={rule}")
    np.testing.assert_allclose(result, ndimage.gaussian_filter(START, 7, mode=mode, cval=2), rtol=1e-14)


def test_passes_have_the_same_bits_on_any_back_end_and_ranks(run):
    case = ["grid.boundary={ x = 'periodic', y = { dirichlet = 't' }, z = 'nearest' }", "time.steps=2"]
    assert run(*case, backend="auto", ranks=4).tobytes() == run(*case).tobytes()


def test_a_kernel_from_a_file_is_separated(run):
    lines = [np.random.default_rng(length).normal(size=length) for length in (54, 55, 56)]
    np.save("kernel.npy", np.einsum("i,j,k", *lines).astype("f4"))
    case = ["kernels.wide={ file = 'kernel.npy' }", "grid.boundary={ constant = 2 }"]
    for name, scipy_filter in (("convolve", ndimage.convolve1d), ("correlate", ndimage.correlate1d)):
        expected = np.pad(START, 28, constant_values=2)
        for axis, line in enumerate(lines):
            expected = scipy_filter(expected, line, axis)
        result = run(*case, f"model.update=u = {name}(u, wide)")
        np.testing.assert_allclose(
            result, expected[28:-28, 28:-28, 28:-28], atol=1e-6 * np.abs(expected).max()
        )


RULES = [
    "fixed",
    "{ dirichlet = 'sin(x + 2 * y - z + t)' }",
    "{ neumann = 'x * y / 50 + z' }",
    "{ robin = { a = 1, b = 2, c = 'cos(x * z)' } }",
    "{ constant = 'x - y * t' }",
    "{ dirichlet = 'x / 9', order = 3 }",
    "{ extrapolate = 2 }",
    "{ x = { neumann = '-u^2' }, y = 'periodic', z_min = { dirichlet = 1 }, z_max = 'mirror' }",
]
READS = "s = convolve(u, wide)\nu = s + 2 * s[x+1] - s[y-2, z+1]"


@pytest.mark.parametrize(
    "overrides",
    [
        *([f"grid.boundary={rule}", f"model.update={READS}"] for rule in RULES),
        ["grid={ x.points = 9, y.points = 8, z.points = 7, boundary.dirichlet = 'x - z' }"],
        ["fields.u.stagger=['y', 'z']", "grid.boundary={ dirichlet = 'x' }"],
        ["model.update=u = correlate(u^2 + x * u[x-1], wide)"],
        ["model.update=u = convolve(exp(u), wide)", "grid.boundary={ constant = 't + y / 9' }"],
        [
            "model.update=u = convolve(laplace(convolve(u, wide)) + random(), wide)",
            "grid.boundary=periodic",
            "kernels.wide={ gaussian = 0.4 }",
        ],
        ["model.update=u = u + convolve(u - mean(u), wide)"],
        ["model.update=repeat 3\nu = convolve(u, wide)\nend"],
        [
            "model={ equations = 'd/dt u = convolve(u, wide) - u' }",
            "time.dt=0.1",
            "grid.boundary={ dirichlet = 't' }",
        ],
        [
            "model.update=old = convolve(u, wide)\nsolve u: u - laplace(u) = old",
            "fields.u.solver.tolerance=1e-14",
        ],
        [
            "fields.c={ initial = 'x * y', boundary.constant = 't' }",
            "fields.d.initial=convolve(c, wide)",
            "model.update=u = d + convolve(c, wide)",
        ],
        [
            "precision=f32",
            "derived.s=convolve(u, wide)",
            "diagnostics.most=maximum(s)",
            "probes.p={ value = 's', at = { x = 3, y = 4, z = 5 } }",
            "output.fields=['u', 's']",
            "sources=[{ field = 'u', at = { x = 2, y = 2, z = 2 }, value = 's' }]",
        ],
    ],
    ids=lambda overrides: re.sub(r"\W+", " ", overrides[0]),
)
def test_passes_give_the_direct_sum(run, overrides):
    lines = [[0.2, 0.3, 0.1, 0.2, 0.1], [0.5, 0, 0.2, 0.1], [0.1, 0.4, 0.3, 0.2, 0.3]]
    np.save("kernel.npy", np.einsum("i,j,k", *lines))
    np.save("start.npy", START[:7, :8, :9])
    case = ["kernels.wide={ file = 'kernel.npy' }", "time.steps=2", *overrides]
    direct = run(*case)
    others = datasets("out/probes.h5") if "precision=f32" in case else {}
    passes = run(*case, IN_PASSES)
    np.testing.assert_allclose(
        passes, direct, atol=300 * np.finfo(direct.dtype).eps * np.abs(direct).max(), rtol=0
    )
    # Passes cannot take a reduction, so that kernel stays a direct sum.
    assert (passes.tobytes() == direct.tobytes()) == ("mean" in case[-1])
    for name, values in others.items():
        np.testing.assert_allclose(
            np.frombuffer(datasets("out/probes.h5")[name]), np.frombuffer(values), rtol=1e-5
        )


def test_a_probe_alone_may_take_passes(run):
    probe = "probes.p={ value = 'convolve(u, wide)', at = { x = 3.5, y = 4.5, z = 5.5 } }"
    expected = run()[5, 4, 3]
    run("model.update=u = u + 1", probe)
    with h5py.File("out/probes.h5") as file:
        assert file["p"][0, 0] == pytest.approx(expected, rel=1e-12)


def test_passes_are_taken_only_where_direct_sums_are_refused(halocline, run):
    def has_passes(*overrides):
        return (
            "filtered"
            in halocline(
                "check", "case.toml", "--emit", "ir", "--backend", "reference", *sets(*overrides)
            ).stdout
        )

    assert not has_passes("parameters.sigma=3")
    assert has_passes("parameters.sigma=3", "model.update=u = convolve(u^2, wide)")


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["parameters.sigma=300"], "reaches 1200 cells, and the limit is 1024"),
        (["kernels.wide={ file = 'dense.npy' }"], "unless it is a product of one series for each axis"),
        (["grid={}"], "beyond x_min, where it has no boundary rule"),
        (["grid.boundary={ neumann = 'u^4' }"], "the rule of 'u' on y_min reads a field"),
        (["grid.boundary={ robin = { a = 'x', b = 1, c = 0 } }"], "robin rule on y_min vary along the face"),
        (["grid.boundary={ constant = 'sin(x * y)' }", "parameters.sigma=11"], "varies along the face"),
        (["model.update=u = convolve(u[z+1], wide)"], "follows no one rule beyond z_min"),
        (["model.update=solve u: convolve(u, wide) = 1"], "the field that is solved for"),
        (
            [
                "model.update=u = convolve(convolve(u, wide), box)",
                f"kernels.box={np.arange(1, 344).reshape(7, 7, 7).tolist()}",
            ],
            "more than 200 passes",
        ),
    ],
)
def test_what_passes_cannot_give_is_refused(run, overrides, cause):
    np.save("dense.npy", np.random.default_rng(1).integers(0, 9, (54, 54, 54), "u1"))
    assert cause in run(*overrides, status=2)
