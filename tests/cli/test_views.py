"""Views, labels, crops and traces, against NumPy's slices of whole arrays."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import xarray
from conftest import assert_same_results, command, datasets, newest_checkpoint, report, sets
from waiting import wait_for

REFERENCE = ["--backend", "reference"]

BOX = """\
[grid]
x = { cells = 12, range = [0, 1.2] }
y = { points = 7, range = [-1, 2] }
z = { cells = 6, range = [0, 1] }
boundary = "reflect"

[fields]
u.initial = "random()"
w = { initial = "random()", stagger = ["x", "z"] }
old = {}

[derived]
label = "floor(200 * u)"

[model]
update = '''
old = u
u = u + 0.001 * laplace(u)
w = 0.9 * w + 0.01 * step
'''

[time]
dt = 0.1
steps = 11

[output]
fields = ["u", "w", "old", "label"]
dtype = { label = "u8" }
snapshot_every = 1

[output.views]
mid = { fields = ["u", "w", "label"], at = { z = 0.5, x = [0.25, 1] }, stride = { x = 3 }, every = 2 }
mean = { fields = ["old", "label"], at = { y = [0, 1.5] }, stride = 2, every = 4, average = true }
point = { fields = ["u"], at = { x = 0, y = 2, z = 1 }, every = { time = 0.25 }, dtype = "f32" }
"""


@pytest.fixture
def box(halocline):
    Path("box.toml").write_text(BOX)
    return lambda *words, **options: halocline("run", "box.toml", *words, **options)


def series(directory, name):
    """Of all snapshots, with time first."""
    found = []
    for path in sorted(Path(directory).glob("snapshot_*.h5")):
        with h5py.File(path) as file:
            found.append(file[name][...] if name in file else file.attrs[name])
    return np.array(found)


def assert_equal(found, wanted):
    np.testing.assert_array_equal(np.asarray(found), wanted, strict=True)


def test_views_are_slices_and_means_of_snapshots(box):
    assert box(*REFERENCE).stderr == ""
    u, w, old, label = (series("box.out", name) for name in ("u", "w", "old", "label"))
    for engine in ("netcdf4", "h5netcdf"):
        with xarray.open_dataset("box.out/mid.h5", engine=engine) as mid:
            assert (mid.u.dims, mid.w.dims) == (("time", "y", "x"), ("time", "y", "x_staggered"))
            assert set(mid.coords) == {"time", "step", "x", "x_staggered", "y", "z", "z_staggered"}
            assert_equal(mid.u, u[::2, 3, :, 2:10:3])
            assert_equal(mid.w, w[::2, 2, :, 2:10:3])
            assert_equal(mid.label, np.floor(200 * u[::2, 3, :, 2:10:3]).astype("u1"))
            assert_equal(mid.time, np.arange(0, 11, 2) * 0.1)
            np.testing.assert_allclose([*mid.x, *mid.x_staggered], [0.25, 0.55, 0.85, 0.3, 0.6, 0.9])
            np.testing.assert_allclose([mid.z, mid.z_staggered], [7 / 12, 0.5])
    with xarray.open_dataset("box.out/mean.h5") as mean:
        for found, whole in [(mean.old, old), (mean.label, label)]:
            part = whole[:, ::2, 2:6:2, ::2]
            assert_equal(found, np.array([part[0], part[1:5].mean(0), part[5:9].mean(0)]))
    with xarray.open_dataset("box.out/point.h5") as point:
        assert list(point.step) == [0, 3, 5, 8, 10]
        assert_equal(point.u, u[point.step, -1, -1, 0].astype("f4"))

    box("-o", "alone", "--split", "x=2,z=2", "--depth", 2, *sets("output.fields=[]"), ranks=4)
    assert sorted(os.listdir("alone")) == ["diagnostics.csv", "mean.h5", "mid.h5", "point.h5", "run.json"]
    for name in ("mean.h5", "mid.h5", "point.h5"):
        assert datasets(f"alone/{name}") == datasets(f"box.out/{name}")


def test_a_view_takes_deep_passes_and_idle_ranks(halocline):
    view = sets("output.views.edge={at={x=2}, every=8}", "output.snapshot_every=8")
    halocline("run", "heat.toml", *view, "-o", "plain", *REFERENCE)
    halocline("run", "heat.toml", *view, *sets("output.fields=[]"), "--depth", 4, "--split", "y=8", ranks=8)
    assert report("heat.out")["depth"] == 4
    with h5py.File("heat.out/edge.h5") as edge:
        assert_equal(edge["u"], series("plain", "u")[:-1, :, -1])


def test_a_large_view_is_shared_out_and_takes_the_room_that_check_gives(halocline):
    Path("wide.toml").write_text("""
        precision = "f32"
        grid = { x = 300, y = 250, z = 3 }
        fields.time.initial = "random()"
        model.update = "time = 0.7 * time"
        time.steps = 3
        output.checkpoint_every = 1
        output.views = { all = { average = true, every = 2 }, rows.stride = { z = 2, y = 100 } }
    """)
    run = ["run", "wide.toml", "--resume", *REFERENCE, *sets("output.snapshot_every=1")]
    halocline(*run, "--split", "x=3", ranks=3)
    halocline(*run, *sets("time.steps=4"), ranks=2)
    whole = series("wide.out", "/time")
    with h5py.File("wide.out/all.h5") as means, h5py.File("wide.out/rows.h5") as rows:
        wanted = [whole[0], whole[1:3].mean(0, "f8"), whole[3:5].mean(0, "f8")]
        assert_equal(means["time"], np.array(wanted, "f4"))
        assert_equal(rows["time"], whole[:, ::2, ::100])
        assert list(means["t"]) == [0, 2, 4]
    said = halocline("check", "wide.toml", *REFERENCE, *sets("time.steps=4")).stdout
    taken = sum(Path("wide.out", name).stat().st_size for name in ("all.h5", "rows.h5"))
    assert float(re.search(r"([\d.]+) MiB in 2 views", said)[1]) == pytest.approx(taken / 2**20, rel=0.03)


def test_adaptive_steps_land_on_a_view_and_count_by_their_lengths(halocline):
    Path("grow.toml").write_text("""
        grid.x = 8
        fields.u.initial = "1 + x"
        model.equations = "d/dt u = u"
        time = { dt = { adapt = "0.7 / maximum(u)" }, end = 0.6 }
        output.snapshot_every = 1
        output.checkpoint_every = 1
        output.views.mean = { every = { time = 0.2 }, average = true }
    """)
    halocline("run", "grow.toml", *REFERENCE)
    u, time = series("grow.out", "u"), series("grow.out", "time")
    with h5py.File("grow.out/mean.h5") as view:
        np.testing.assert_allclose(view["time"], [0, 0.2, 0.4, 0.6])
        steps = view["step"][...]
        for first, last, found in zip(steps[:-1], steps[1:], view["u"][1:], strict=True):
            lengths = np.diff(time[first : last + 1])
            np.testing.assert_allclose(found, np.average(u[first + 1 : last + 1], 0, lengths), rtol=1e-14)
    shutil.copytree("grow.out", "unbroken")
    for name in ("run.json", "final.h5", f"checkpoint_{steps[-1]:08}.h5"):
        Path("grow.out", name).unlink()
    halocline("run", "grow.toml", "--resume", *REFERENCE)
    assert report("grow.out")["first_step"] == steps[-1] - 1
    assert_same_results("grow.out", "unbroken")


def test_a_killed_run_resumes_its_views(box):
    out = Path("box.out")
    options = ["--resume", *REFERENCE, *sets("output.checkpoint_every=7", "output.fields=[]")]

    for _ in range(3):
        goal = newest_checkpoint(out) + 14
        words = command(["run", "box.toml", *options, *sets("time.steps=1000000")])
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as run:
            try:
                wait_for(lambda goal=goal: newest_checkpoint(out) >= goal)
            finally:
                run.send_signal(signal.SIGKILL)
        assert datasets(out / "mid.h5") and (out / "mid.journal").exists()
    last = sets(f"time.steps={newest_checkpoint(out) + 9}")
    assert box(*options, *last, ranks=3).stderr.count("lacks") == 0
    box(*options, *last, "-o", "unbroken", *sets("output.checkpoint_every=1h"))
    assert_same_results(out, "unbroken")
    assert not [name for name in os.listdir(out) if name.endswith((".journal", ".partial"))]


def test_damage_and_changes_do_not_pass_unnoticed(box):
    run = ["--resume", *REFERENCE, *sets("output.checkpoint_every=10", "output.snapshot_every=100")]
    box(*run)
    run += sets("time.steps=14")
    box(*run, "-o", "unbroken")
    for change in ("output.views.mid.every=3", "output.views.more={}", "output.dtype.label=u16"):
        assert change.split("=")[0] + " has " in box(*run, *sets(change), status=2).stderr
    with h5py.File("box.out/checkpoint_00000011.h5", "r+") as file:
        file["sum.mean.old"][0, 0, 0] += 1
    os.truncate("box.out/mid.h5", 500)
    said = box(*run).stderr
    assert "sum.mean.old does not match its checksum" in said
    assert "mid.h5.damaged" in said and "mid.h5 lacks 5 samples from before step 10" in said
    assert datasets("box.out/mean.h5") == datasets("unbroken/mean.h5")
    with h5py.File("box.out/mid.h5") as rest, h5py.File("unbroken/mid.h5") as whole:
        assert_equal(rest["u"], whole["u"][5:])


def test_overwrite_removes_the_views_of_an_earlier_case(halocline, box):
    box(*REFERENCE, *sets("output.fields=[]"))
    out = Path("box.out")
    shutil.copy(out / "mid.h5", out / "kept.h5")
    for name in ("run.json", "diagnostics.csv"):
        (out / name).unlink()
    (out / "mid.journal").touch()
    run = ["run", "heat.toml", "-o", out, *REFERENCE, *sets("output.fields=[]")]
    assert "results already (mean.h5)" in halocline(*run, status=2).stderr
    halocline(*run, "--overwrite")
    assert sorted(os.listdir(out)) == ["diagnostics.csv", "kept.h5", "run.json"]


def test_labels_that_do_not_fit_are_warned_of_and_never_wrapped(halocline):
    Path("labels.toml").write_text("""
        grid.x = 6
        fields.u.initial = "100 * (ix - 2)"
        derived = { wide = "u", half = "u / 400" }
        model.update = "u = u"
        output.fields = ["u", "wide", "half"]
        output.dtype = { u = "u8", wide = "i16", half = "i32" }
        output.compression = true
        output.views.line = { fields = ["wide"], dtype = "i8" }
    """)
    said = halocline("run", "labels.toml", *REFERENCE, ranks=2).stderr
    assert sorted(re.findall(r"'(\w+)' do not fit (\w+)", said)) == [
        ("half", "i32"),
        ("u", "u8"),
        ("wide", "i8"),
    ]
    with xarray.open_dataset("labels.out/final.h5") as final, h5py.File("labels.out/line.h5") as line:
        assert_equal(final.u, np.array([0, 0, 0, 100, 200, 255], "u1"))
        assert_equal(final.wide, np.arange(-200, 400, 100, "i2"))
        assert_equal(line["wide"][0], np.array([-128, -100, 0, 100, 127, 127], "i1"))
    items = ElementTree.parse("labels.out/snapshots.xmf").iterfind(".//Attribute/DataItem")
    assert [item.get("NumberType") + item.get("Precision") for item in items] == ["UChar1", "Int2", "Int4"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_crop_is_a_slice_and_keeps_its_place(halocline, ranks):
    values = np.random.default_rng(2).random((9, 14))
    places = {"lat": ("lat", 40 - 2.0 * np.arange(9), {"units": "km"}), "lon": 0.5 * np.arange(14)}
    xarray.Dataset({"height": (("lat", "lon"), values)}, places).to_netcdf("map.nc")
    np.save("turned.npy", values.T.copy())
    Path("part.toml").write_text("""
        grid.like = "u"
        fields.u.initial = { file = "map.nc", crop = { x = [3, -2], lat = [1, 5] } }
        fields.v.initial = { file = "turned.npy", transpose = true, crop = { x = [5, 14], y = [2, 6] } }
        model.update = "u, v = u, v"
        output.views.all = {}
    """)
    assert "warning: part.toml" not in halocline("run", "part.toml", *REFERENCE, ranks=ranks).stderr
    with xarray.open_dataset("part.out/all.h5") as view:
        assert_equal(view.u[0], values[1:5, 3:-2][::-1])
        assert_equal(view.v[0], values[2:6, 5:])
        np.testing.assert_allclose([*view.x, *view.y], [*places["lon"][3:-2], 32, 34, 36, 38])
        assert view.y.units == "km"


@pytest.mark.parametrize(
    "options", [REFERENCE, ["--backend", "cpu", "--depth", 3, "--split", "x=2"]], ids=["reference", "cpu"]
)
def test_each_point_of_a_source_takes_its_own_trace(halocline, options):
    dice = np.random.default_rng(4)
    points = np.vstack([dice.random((25, 2)) * [10, 6], [[9.5, 2], [3, 3], [3, 3]]])
    traces = dice.normal(size=(4, len(points)))
    np.save("points.npy", points)
    np.save("traces.npy", traces)
    Path("shots.toml").write_text("""
        grid = { x = { points = 10, spacing = 1 }, y = { points = 7, spacing = 1 }, boundary.x = "periodic" }
        fields.u = {}
        model.update = "u = 0.5 * u[x-1]"
        time = { dt = 0.25, steps = 9 }
        [[sources]]
        field = "u"
        at = { file = "points.npy" }
        value = "1 + y"
        traces = { file = "traces.npy", origin = 1.75, spacing = -0.5 }
    """)
    halocline("run", "shots.toml", *options, ranks=2 if "--split" in options else 1)
    y, x = np.mgrid[:7, :10]
    u = np.zeros((7, 10))
    for time in 0.25 * np.arange(9):
        u = 0.5 * np.roll(u, 1, axis=1)
        for (at_x, at_y), trace in zip(points, traces.T, strict=True):
            share = np.maximum(0, 1 - abs((x - at_x + 5) % 10 - 5)) * np.maximum(0, 1 - abs(y - at_y))
            u += share * (1 + y) * np.interp(time, [0.25, 0.75, 1.25, 1.75], trace[::-1], 0, 0)
    np.testing.assert_allclose(series("shots.out", "u")[-1], u, atol=1e-13)


def test_each_component_has_its_own_file_and_its_own_share_of_the_traces(halocline):
    dice = np.random.default_rng(5)
    start, traces, points = dice.random((2, 8)), dice.normal(size=(1, 3)), [2.2, 2.9, 3.4]
    for name, values in {"a": start[0], "b": start[1], "traces": traces}.items():
        np.save(name, values)
    Path("pair.toml").write_text(f"""
        grid.x = 8
        model.update = "v = v"
        sources = [{{ field = "v", at.x = {points}, traces.file = "traces.npy" }}]
        [fields.v]
        components = ["a", "b"]
        initial = [{{ file = "a.npy" }}, {{ file = "b.npy" }}]
        b.stagger = ["x"]
    """)
    halocline("run", "pair.toml", *REFERENCE)
    for name, before, first in [("v_a", start[0], 0.5), ("v_b", start[1], 1)]:
        shares = np.maximum(0, 1 - abs(first + np.arange(8)[:, None] - points))
        np.testing.assert_allclose(series("pair.out", name)[-1], before + shares @ traces[0], atol=1e-14)


def test_mistakes_are_named(halocline, box):
    np.save("a.npy", np.zeros((3, 5)))
    source = "sources=[{{field='u', at={{x=[0, 0.5, 1], y=0, z=0}}, traces={{file='a.npy'{}}}}}]".format
    for override, cause in [
        ("output.views.mid.at.z=2", "2 is outside the grid"),
        ("output.views.mid.at.x=[0.31, 0.32]", "'u' has no value from 0.31 to 0.32"),
        ("output.views.mid.at.x=[1, 0]", "lower end first"),
        ("output.views.mid.fields=['uu']", "unknown field 'uu'"),
        ("output.views.final={}", "final.h5 for another purpose"),
        ("output.views.mean.dtype='u8'", "an average is not a whole number"),
        ("output.dtype.lable='u8'", "did you mean 'label'"),
        ("output.dtype.label='f16'", "but found 'f16'"),
        ("fields.u.initial={file='a.npy', crop={x=[2, 6]}}", "beyond its 5 values along x"),
        ("fields.u.initial={file='a.npy', crop={y=[2, 2]}}", "leaves nothing along y"),
        ("fields.u.initial={file='a.npy', crop={z=[0, 1]}}", "no axis 'z' to crop"),
        (source(""), "3 points; transpose = true"),
        (source(", transpose=true, spacing=0"), "cannot be 0"),
    ]:
        assert cause in box(*sets(override), status=2).stderr
