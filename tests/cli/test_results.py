"""The output files, as h5py and other readers see them."""

import csv
import math
import os
import pty
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from conftest import assert_same_results, command, report, sets
from launching import is_mpich


def rows(directory):
    with open(Path(directory) / "diagnostics.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_a_run_writes_the_documented_files(halocline):
    name = 'heat, in "J" <&>'
    overrides = sets("output.snapshot_every=10", "output.diagnostics_every=12", f"diagnostics.{name}=mean(u)")
    halocline("run", "heat.toml", *overrides, ranks=3)
    out = Path("heat.out").rename("moved")
    snapshots = [f"snapshot_{step:08}.h5" for step in (0, 10, 20, 25)]
    assert sorted(os.listdir(out)) == ["diagnostics.csv", "final.h5", "run.json", *snapshots, "snapshots.xmf"]
    assert (out / "final.h5").samefile(out / snapshots[-1])

    with h5py.File(out / "final.h5") as file:
        assert dict(file.attrs) == {"format_version": 1, "step": 25, "time": 2.5}
        assert file["u"].shape == (7, 9)
        assert [axis[0].name for axis in file["u"].dims] == ["/y", "/x"]
        np.testing.assert_allclose(file["x"], 1 + (np.arange(9) + 0.5) / 9, rtol=1e-15)
        np.testing.assert_array_equal(file["y"], np.linspace(-1, 2, 7))
        Path("again.toml").write_bytes(file["case"][()])
        total = math.fsum(file["u"][...].flat)

    table = rows(out)
    assert list(table[0]) == ["step", "time", "total", name]
    assert [(int(row["step"]), float(row["time"])) for row in table] == [
        (n, n * 0.1) for n in (0, 12, 24, 25)
    ]
    assert float(table[-1]["total"]) == total

    facts = report(out)
    assert (facts["steps"], facts["ranks"], facts["stopped_by"]) == (25, 3, "steps")
    assert facts["gcells_per_second"] == 63 * 25 / facts["seconds"]["stepping"] / 1e9
    assert len(facts["devices"]) == 3
    assert {"backend", "transport", "depth", "versions"} <= set(facts)

    index = ElementTree.parse(out / "snapshots.xmf")
    assert [float(time.get("Value")) for time in index.iter("Time")] == [0, 1, 2, 2.5]
    for item in index.iterfind(".//DataItem[@Format='HDF']"):
        path, dataset = item.text.split(":")
        with h5py.File(out / path) as file:
            assert file[dataset].size == math.prod(map(int, item.get("Dimensions").split()))

    halocline("run", "again.toml")
    halocline("diff", "again.out", out)


def test_files_are_the_same_on_any_ranks_and_back_end(halocline):
    deep = Path(*["long" * 50] * 3)
    halocline("run", "heat.toml", "-o", "one", "--backend", "reference")
    halocline("run", "heat.toml", "-o", "a b: é/four", "--split", "x=2,y=2", "--depth", "4", ranks=4)
    idle = halocline("run", "heat.toml", "-o", deep, "--split", "y=8", ranks=8)
    assert "1 idle" in idle.stderr
    assert report("a b: é/four")["depth"] == 4
    for other in (Path("a b: é/four"), deep):
        for name in ("final.h5", "diagnostics.csv"):
            assert (other / name).read_bytes() == (Path("one") / name).read_bytes()


def test_results_are_never_replaced_unasked(halocline):
    halocline("run", "heat.toml", *sets("output.snapshot_every=20"))
    Path("heat.out/notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in Path("heat.out").iterdir()}
    assert "--overwrite" in halocline("run", "heat.toml", status=2, ranks=2).stderr
    halocline("run", "heat.toml", "--overwrite", *sets("grid.x=1e12"), status=2)
    restart = sets("fields.u.initial={file = 'heat.out/final.h5'}")
    assert "an input of this case" in halocline("run", "heat.toml", "--overwrite", *restart, status=2).stderr
    assert {path: path.read_bytes() for path in Path("heat.out").iterdir()} == before

    halocline("run", "heat.toml", "--overwrite", *sets("output.fields=[]"))
    assert sorted(os.listdir("heat.out")) == ["diagnostics.csv", "notes.txt", "run.json"]


def test_stop_ends_the_run_at_a_diagnostic(halocline):
    every = sets("output.diagnostics_every=4")
    assert (
        halocline("run", "heat.toml", "--quiet", *every, *sets("time.stop=total > 0 and t > 0.5")).stdout
        == ""
    )
    assert (report("heat.out")["steps"], report("heat.out")["stopped_by"]) == (8, "stop")
    assert Path("heat.out/final.h5").samefile("heat.out/snapshot_00000008.h5")
    assert "never held" in halocline("run", "heat.toml", "-o", "on", *sets("time.stop=total < 0")).stderr


def test_a_non_finite_field_stops_every_rank(halocline):
    poison = "model.update=u = u / (step != 700 or ix + iy != 14)"
    overrides = sets(poison, "time.steps=1000000000", "output.snapshot_every=600", "diagnostics={}")
    message = halocline("run", "heat.toml", *overrides, ranks=3, status=3).stderr
    assert message.count("halocline: error") == 1
    assert "'u' became non-finite (NaN or infinite) between steps 600 and " in message
    assert report("heat.out")["stopped_by"] == "non-finite"
    assert not Path("heat.out/final.h5").exists()
    with h5py.File("heat.out/snapshot_00000600.h5") as file:
        assert np.isfinite(file["u"]).all()


def test_a_coefficient_may_hold_nans_which_are_written_alike(halocline):
    mask = sets("fields.k.initial=where(ix < 2, sqrt(-u), -sqrt(-u))", "output.fields=['k']")
    halocline("run", "heat.toml", *mask, *sets("precision=f32"))
    with h5py.File("heat.out/final.h5") as file:
        assert set(file["k"][...].view("u4").flat) == {0x7FC00000}


def on_terminal(words):
    ours, theirs = pty.openpty()
    subprocess.run(words, stdout=theirs, check=True, timeout=180, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        return terminal.read(65536).decode()


def test_progress_rewrites_its_line_only_on_a_terminal(halocline):
    # MPICH's launcher gives its ranks no terminal.
    for ranks in (1,) if is_mpich() else (1, 2):
        shown = on_terminal(command(["run", "heat.toml", "--overwrite"], ranks))
        assert "\rstep " in shown and "Gcell/s" in shown and "left" in shown
        logged = halocline("run", "heat.toml", "--overwrite", ranks=ranks).stdout
        assert "\x1b" not in logged and logged.count("finished 25 steps") == 1


def test_probes_are_stored_with_their_times_and_positions(halocline):
    probes = [
        "probes.line={ value = 't + x', at = { x = [1.5, 2], y = 0.25 }, every = 10 }",
        "probes.one={ value = 'u', at = { x = 1, y = 2 } }",
    ]
    halocline("run", "heat.toml", *sets(*probes, "output.snapshot_every=7"), ranks=3)
    with h5py.File("heat.out/probes.h5") as file:
        line = file["line"]
        assert file["one"].shape == (26, 1)
        np.testing.assert_allclose(line, [[1.5, 2], [2.5, 3], [3.5, 4]])
        assert list(line.dims[0]["time"]) == [0, 1, 2]
        assert [list(line.dims[1][axis]) for axis in "xy"] == [[1.5, 2], [0.25, 0.25]]
    halocline("run", "heat.toml", "--overwrite")
    assert not Path("heat.out/probes.h5").exists()


def test_samples_before_a_blow_up_are_kept(halocline):
    overrides = sets(
        "model.update=u = u + log(9 - step)", "probes.one={ value = 'u', at = { x = 1, y = 2 } }"
    )
    halocline("run", "heat.toml", *overrides, status=3)
    with h5py.File("heat.out/probes.h5") as file:
        assert list(np.isfinite(file["one"][:, 0])) == [True] * 10 + [False] * 16


def test_staggered_and_derived_output_sits_at_its_coordinates(halocline):
    overrides = [
        "fields.v={ stagger = ['x'], initial = 'x' }",
        "derived={ twice = 'v + x', centred = '(v + v[x-1]) / 2' }",
    ]
    halocline("run", "heat.toml", *sets(*overrides, "output.fields=['v', 'twice', 'centred']"), ranks=2)
    with h5py.File("heat.out/final.h5") as file:
        faces = np.linspace(1, 2, 10)[1:]
        for name, factor in (("v", 1), ("twice", 2)):
            np.testing.assert_allclose(file[name].dims[1][0], faces)
            np.testing.assert_allclose(file[name][3], factor * faces)
        np.testing.assert_allclose(file["centred"][3, 1:], file["centred"].dims[1][0][1:])
    assert ":/x_staggered<" in Path("heat.out/snapshots.xmf").read_text()


@pytest.mark.parametrize(("ranks", "split"), [(1, "x=1"), (4, "x=2,y=2"), (8, "y=8")])
def test_snapshots_can_be_compressed_and_narrowed(halocline, ranks, split):
    smooth = sets("grid.x=70000", "fields.u.initial=y + floor(x / 999) / 3", "time.steps=2")
    halocline("run", "heat.toml", "-o", "plain", *smooth)
    options = sets("output.compression=gzip", "output.precision=f32")
    halocline("run", "heat.toml", *smooth, *options, "--split", split, ranks=ranks)
    with h5py.File("plain/final.h5") as plain, h5py.File("heat.out/final.h5") as small:
        assert small["u"].compression == "gzip"
        assert small["u"][...].tobytes() == plain["u"][...].astype("f4").tobytes()
        assert small["u"].id.get_storage_size() < plain["u"].id.get_storage_size() / 20
    assert 'Precision="4" Format="HDF">snapshot_00000002.h5:/u' in Path("heat.out/snapshots.xmf").read_text()


def test_output_is_the_same_where_mpi_allows_no_threads(halocline):
    every = sets("output.checkpoint_every=100")
    halocline("run", "ripples.toml", "-o", "threads", *every)
    halocline("run", "ripples.toml", *every, ranks=2, HALOCLINE_NO_MPI_THREADS="1")
    assert_same_results("ripples.out", "threads")


def test_the_stored_case_keeps_the_order_of_its_diagnostics(halocline):
    halocline("run", "ripples.toml", *sets("time.steps=3"))
    with h5py.File("ripples.out/final.h5") as file:
        Path("again.toml").write_bytes(file["case"][()])
    halocline("run", "again.toml")
    assert_same_results("again.out", "ripples.out")
