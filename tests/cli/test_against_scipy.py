"""Inputs and stencils, with NumPy and SciPy as the truth."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import sets
from scipy import ndimage, special


def final(directory="case.out"):
    with h5py.File(Path(directory) / "final.h5") as file:
        return {name: file[name][...] for name in file}


def write_case(fields, update, steps=1):
    lines = "\n".join(f"{name} = {{ {body} }}" for name, body in fields.items())
    Path("case.toml").write_text(
        f'[fields]\n{lines}\n[model]\nupdate = """\n{update}\n"""\n[time]\nsteps = {steps}\n'
    )


@pytest.mark.parametrize("shape", [(3,), (11, 2), (5, 7, 13)])
@pytest.mark.parametrize("modes", [("reflect", "mirror", "nearest", "constant"), ("wrap",)])
def test_boundary_rules_match_ndimage(halocline, shape, modes):
    random = np.random.default_rng(len(shape))
    start = random.random(shape)
    with h5py.File("in.h5", "w") as file:
        file["start"] = start
    weights = np.zeros((5,) * len(shape))
    weights.flat[random.choice(weights.size, min(weights.size, 9), replace=False)] = 0.1 + random.random()
    weights *= random.random(weights.shape)
    taps = [
        (weights[tuple(at)], ", ".join(f"{axis}{k - 2:+}" for axis, k in zip("xyz", at[::-1], strict=False)))
        for at in np.argwhere(weights)
    ]
    rules = {mode: "{ constant = 0.25 }" if mode == "constant" else f"'{mode}'" for mode in modes}
    write_case(
        {mode: f"initial = {{ file = 'in.h5' }}, boundary = {rule}" for mode, rule in rules.items()},
        "\n".join(
            f"{mode} = " + " + ".join(f"{weight} * {mode}[{at}]" for weight, at in taps) for mode in modes
        ),
        steps=5,
    )
    halocline("run", "case.toml", "--depth", "2", ranks=3)
    for mode in modes:
        expected = start
        for _ in range(5):
            expected = ndimage.correlate(expected, weights, mode=mode, cval=0.25)
        np.testing.assert_allclose(final()[mode], expected, rtol=1e-13)


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_inputs_of_any_real_or_integer_type(halocline, precision):
    values = np.arange(3 * 4 * 5).reshape(3, 4, 5)
    types = ["u1", "i1", ">u2", "<i2", ">i4", "u4", "i8", "u8", "f2", ">f4", "f4", ">f8", "f8", "g", "?"]
    arrays = {f"a{k}": (values - (0 if "u" in kind else 30)).astype(kind) for k, kind in enumerate(types)}
    Path("my data").mkdir()
    with h5py.File("my data/in.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(
                f"group/{name}", data=array, chunks=(2, 3, 2), compression="gzip", shuffle=True
            )
    fields = {name: f"initial = {{ file = 'in.h5', dataset = 'group/{name}' }}" for name in arrays}
    write_case(fields, "\n".join(f"{name} = {name} + 0.5" for name in arrays))
    Path("case.toml").rename("my data/case.toml")
    halocline("run", "my data/case.toml", "--split", "x=2,z=2", *sets(f"precision={precision}"), ranks=4)
    for name, array in arrays.items():
        assert final()[name].dtype == {"f32": np.float32, "f64": np.float64}[precision]
        np.testing.assert_array_equal(final()[name], array.astype(float) + 0.5)


def test_functions_match_numpy(halocline):
    a, b = np.random.default_rng(1).uniform(-5, 5, (2, 1000))
    with h5py.File("in.h5", "w") as file:
        file["a"], file["b"] = a, b
    truths = {name + "(a)": getattr(np, name)(a) for name in ("exp", "sin", "cos", "tan", "tanh", "floor")}
    truths |= {"log(abs(a))": np.log(abs(a)), "erf(a)": special.erf(a), "atan2(a, b)": np.arctan2(a, b)}
    truths |= {"abs(a)^b": abs(a) ** b, "a % b": a % b, "clamp(a, -1, 2)": np.clip(a, -1, 2), "a^-3": a**-3}
    fields = {name: f"initial = {{ file = 'in.h5', dataset = '{name}' }}" for name in "ab"}
    fields |= {f"r{k}": "" for k in range(len(truths))}
    write_case(fields, "\n".join(f"r{k} = {expression}" for k, expression in enumerate(truths)))
    halocline("run", "case.toml")
    for k, (expression, truth) in enumerate(truths.items()):
        np.testing.assert_allclose(final()[f"r{k}"], truth, rtol=1e-15, err_msg=expression)


def test_a_run_goes_on_from_its_snapshots(halocline):
    wave = sets("model.update=u = 2*u - u[t-1] + alpha * laplace(u)")
    halocline("run", "heat.toml", *wave, *sets("output.snapshot_every=1"))
    restart = sets(
        "fields.u.initial={file = 'heat.out/snapshot_00000010.h5'}",
        "fields.u.previous={file = 'heat.out/snapshot_00000009.h5'}",
        "time.steps=15",
    )
    halocline("run", "heat.toml", "-o", "rest", *wave, *restart, ranks=2)
    np.testing.assert_array_equal(final("rest")["u"], final("heat.out")["u"])


@pytest.mark.parametrize("kind", ["cells", "points"])
@pytest.mark.parametrize(("method", "order"), [("linear", 1), ("nearest", 0)])
def test_resampling_and_padding_match_zoom_and_pad(halocline, kind, method, order):
    array = np.random.default_rng(3).random((5, 31, 7))
    with h5py.File("in.h5", "w") as file:
        file["array"] = array
    pad = "{ x_min = 2, z = 1, default = 3 }"
    write_case({"u": f"initial = {{ file = 'in.h5', resample = '{method}', pad = {pad} }}"}, "u = u")
    grid = f"grid={{ x.{kind} = {12 + 5}, y.{kind} = {8 + 6}, z.{kind} = {14 + 2} }}"
    halocline("run", "case.toml", *sets(grid), "--split", "x=2,z=3", ranks=6)
    zoom = np.array((14, 8, 12)) / array.shape
    inner = ndimage.zoom(array, zoom, order=order, mode="nearest", grid_mode=kind == "cells")
    np.testing.assert_allclose(final()["u"], np.pad(inner, [(1, 1), (3, 3), (2, 3)], mode="edge"), atol=1e-14)


def test_padding_alone_keeps_every_bit_and_sizes_the_grid(halocline):
    array = np.random.default_rng(4).random((4, 3))
    with h5py.File("in.h5", "w") as file:
        file["array"] = array
    write_case({"u": "initial = { file = 'in.h5', pad = 'layer' }"}, "u = u")
    halocline("run", "case.toml", *sets("parameters.layer=5"), ranks=5)
    np.testing.assert_array_equal(final()["u"], np.pad(array, 5, mode="edge"))
