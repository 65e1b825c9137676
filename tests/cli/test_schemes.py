"""Included files, components and walls, as a user of the command meets them."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import datasets, sets

CASE = """\
include = ["lib/schemes.toml"]

[grid]
x = 12
y = 9
boundary = "periodic"

[parameters]
share = 0.125

[fields.v]
components = "axes"
initial = "random() + [x, 10 * y]"

[model]
update = "v = smoothed(v)"

[time]
steps = 6

[output]
checkpoint_every = 2
"""

SCHEMES = """\
include = "ring.toml"

[parameters]
share = 1

[functions]
"smoothed(q)" = "q + share * ring(q)"
"""

RING = '[functions]\n"ring(q)" = "sum(q[a-1] + q[a+1] - 2 * q for a in axes)"\n'


@pytest.fixture
def run(halocline):
    Path("lib").mkdir()
    Path("case.toml").write_text(CASE)
    Path("lib/schemes.toml").write_text(SCHEMES)
    Path("lib/ring.toml").write_bytes(b"\xef\xbb\xbf" + RING.replace("\n", "\r\n").encode())
    return lambda *flags, **options: halocline(
        "run", "case.toml", "--backend", "reference", *flags, **options
    )


def test_included_functions_agree_with_numpy_and_the_case_has_the_last_word(run):
    run("-o", "start", *sets("time.steps=0"))
    run("-o", "end", ranks=2)
    with h5py.File("start/final.h5") as start, h5py.File("end/final.h5") as end:
        for name in ("v_x", "v_y"):
            v = start[name][...]
            for _ in range(6):
                v = v + 0.125 * (sum(np.roll(v, step, axis) for step in (1, -1) for axis in (0, 1)) - 4 * v)
            np.testing.assert_allclose(end[name][...], v, rtol=1e-13)


def test_a_checkpoint_holds_the_included_text(run):
    run("-o", "whole")
    run("-o", "broken", *sets("time.steps=4"))
    with h5py.File("broken/checkpoint_00000004.h5") as checkpoint:
        stored = checkpoint["case"][()].decode()
    Path("lib/ring.toml").write_text(RING.replace("2 * q", "3 * q"))
    assert "functions.ring(q) has changed" in run("-o", "broken", "--resume", status=2).stderr

    Path("lib").rename("gone")
    Path("case.toml").write_text(stored)
    run("-o", "broken", "--resume", *sets("time.steps=6"))
    assert datasets("broken/final.h5") == datasets("whole/final.h5")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RING.replace("2 * q", "2 * w"), "lib/ring.toml:2: functions.ring(q): unknown name 'w'"),
        (RING + "[grid]\nx = 1\n", "holds only [functions] and [parameters]"),
        ("include = 'lost.toml'\n", "cannot read lib/lost.toml"),
        ("[functions\n", "lib/ring.toml:1: this is not valid TOML"),
        ("include = 'schemes.toml'\n", "unknown function 'ring'"),
    ],
)
def test_a_mistake_in_an_included_file_is_placed_there(run, text, cause):
    Path("lib/ring.toml").write_text(text)
    assert cause in run(status=2).stderr


def test_two_included_files_may_not_define_one_name(run):
    Path("other.toml").write_text(RING)
    assert "both define 'ring'" in run(*sets("include=['lib/schemes.toml', 'other.toml']"), status=2).stderr


def test_paraview_sees_a_vector(run):
    xdmf = pytest.importorskip("vtkmodules.vtkIOXdmf2")
    from vtkmodules.util.numpy_support import vtk_to_numpy

    run("-o", "out")
    reader = xdmf.vtkXdmfReader()
    reader.SetFileName("out/snapshots.xmf")
    reader.Update()
    vectors = vtk_to_numpy(reader.GetOutputDataObject(0).GetPointData().GetArray("v"))
    with h5py.File("out/final.h5") as file:
        expected = np.stack([file["v_x"][...].ravel(), file["v_y"][...].ravel(), np.zeros(108)], axis=1)
    np.testing.assert_array_equal(vectors, expected)


def test_check_says_where_a_wall_lowers_the_order(halocline):
    def walls(*overrides):
        lines = halocline(
            "check", "heat.toml", "--backend", "reference", *sets(*overrides)
        ).stdout.splitlines()
        return [line.split(maxsplit=1)[1] for line in lines if line.startswith("wall")]

    assert walls("grid.boundary={ dirichlet = 0 }") == []
    rules = "grid.boundary={ x = { dirichlet = 0 }, y = { neumann = 0, order = 4 } }"
    plain, polynomial = walls("model.order=4", rules)
    assert plain.startswith("u at x_min, x_max: the order falls from 4 to 2")
    assert polynomial.startswith("u at y_min, y_max: the polynomial may need")
    varying = ["model.order=4", "fields.k.initial=x", "model.update=u = u + 1e-9 * diff(k * u, x)"]
    assert "{ extrapolate = 3 }" in walls(*varying, "grid.boundary={ dirichlet = 0, order = 4 }")[0]
    (staggered,) = walls("grid.boundary={ neumann = 1 }", "fields.u.stagger=x")
    assert staggered.startswith("u at x_min: the order falls from 2 to 1")


LAYERED = """\
[grid]
x = 23
y = 17
boundary = "reflect"

[derived]
inside = "ix < 3 or ix >= 20 or iy >= 12"

[fields]
u.initial = "random()"
a.initial = "where(inside, random(), 0)"
b.initial = "where(inside, random(), 0)"

[model]
equations = '''
d/dt u = laplace(u) + a - b
d/dt a = where(inside, u - a[y-1], 0)
d2/dt2 b = where(inside, laplace(b) + u, 0)
'''

[time]
dt = 0.1
steps = 7

[output]
checkpoint_every = 3
"""


def test_fields_with_a_region_resume_on_other_ranks_as_whole_ones_run(halocline):
    Path("whole.toml").write_text(
        LAYERED.replace("where(inside, r", "where(ix < 3 or ix >= 20 or iy >= 12, r")
    )
    Path("parts.toml").write_text(re.sub(r"where\(inside, (.*), 0\)", r"\1", LAYERED))
    regions = [f"fields.{name}.region={{ x = 3, y_max = 5 }}" for name in "ab"]
    halocline("run", "whole.toml", "--backend", "reference")
    halocline("run", "parts.toml", *sets(*regions, "time.steps=3"), ranks=3)
    halocline("run", "parts.toml", "--resume", *sets(*regions), ranks=4)
    assert datasets("parts.out/final.h5") == datasets("whole.out/final.h5")
