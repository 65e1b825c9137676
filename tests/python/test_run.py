"""`run` writes what the command does, and `open` reads it."""

import json
import pickle
import sys
import tomllib
import types
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import DRIFT, RIPPLES, ROOT, command, quick_run, quick_solver, same_bits, stored

import halocline

ENDLESS = {"time.steps": 10**9, "parameters.gain": 0, "output.diagnostics_every": 10**6}


def test_run_writes_the_files_of_the_command():
    command("run", "ripples.toml", "--backend", "reference", "-o", "theirs")
    outcome = quick_run("ripples.toml")
    assert outcome and outcome == halocline.Outcome(Path("ripples.out"), finished=True, step=60)
    assert {path.name for path in outcome.directory.glob("[!.]*")} == {
        path.name for path in Path("theirs").glob("[!.]*")
    }
    for file, name in (("final.h5", "u"), ("final.h5", "case"), ("probes.h5", "line")):
        assert same_bits(stored(Path(outcome, file), name), stored(f"theirs/{file}", name))
    assert Path(outcome, "diagnostics.csv").read_text() == Path("theirs/diagnostics.csv").read_text()
    with pytest.raises(halocline.InputError, match="overwrite"):
        quick_run("ripples.toml")
    assert quick_run("ripples.toml", resume=True) == outcome == quick_run("ripples.toml", overwrite=True)


def test_a_case_with_arrays_resumes_only_with_the_same_values():
    case = tomllib.loads(RIPPLES)
    speeds = case["fields"]["c"]["initial"] = np.random.default_rng(1).random((33, 40)) / 4
    quick_run(case, "unbroken")
    quick_run(case, set={"time.steps": 25, "output.checkpoint_every": 25})
    with pytest.raises(halocline.InputError, match="fields.c.initial names have changed"):
        quick_run(case, set={"fields.c.initial": speeds / 2}, resume=True)
    quick_run(case, set={"fields.c.initial": np.asfortranarray(speeds)}, resume=True)
    assert json.loads(Path("case.out/run.json").read_text())["first_step"] == 25
    assert same_bits(stored("case.out/final.h5", "u"), stored("unbroken/final.h5", "u"))


def test_a_time_limit_counts_from_the_call():
    with pytest.warns(halocline.HaloclineWarning, match="stopped by the time limit"):
        outcome = quick_run(DRIFT, set=ENDLESS, walltime=0.5)
    assert not outcome and Path(outcome, f"checkpoint_{outcome.step:08}.h5").exists()


def test_an_exception_from_a_progress_function_stops_in_order():
    solver, seen = quick_solver(DRIFT, ENDLESS), []

    def look(progress):
        seen.append(progress)
        return solver.step

    with pytest.raises(halocline.RunError, match="within one of its own calls"):
        solver.advance(10**9, progress=look)
    assert [progress.step for progress in seen] == [solver.step] and 0 < seen[0].fraction < 1
    with pytest.raises(ZeroDivisionError):
        quick_run(DRIFT, set=ENDLESS, progress=lambda progress: 1 / 0)
    assert list(Path("case.out").glob("checkpoint_*.h5"))


def test_a_notebook_gets_one_bar_that_fills(monkeypatch, capsys):
    bars = []

    def display(forms, raw, display_id):
        bars.append([forms])
        return types.SimpleNamespace(update=lambda forms, raw: bars[-1].append(forms))

    quick_run(DRIFT, "silent")
    assert capsys.readouterr() == ("", "")
    quick_solver(DRIFT).advance(4, progress=True)
    assert "step 4 of 4 (100%)" in capsys.readouterr().err
    ipython = types.SimpleNamespace(
        get_ipython=lambda: types.SimpleNamespace(kernel=1), display=types.SimpleNamespace(display=display)
    )
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    quick_run(DRIFT, "shown")
    quick_run(DRIFT, "hidden", progress=False)
    (bar,) = bars
    assert bar[-1]["text/html"].startswith('<progress value="1.0000" max="1"></progress> step 8 of 8')


@pytest.fixture
def series():
    fields = {"fields.v": {"stagger": ["x"], "initial": "x"}, "output.fields": ["u", "v", "twice"]}
    timing = {"output.snapshot_every": 2, "time.dt": 0.25, "output.dtype": {"twice": "f32"}}
    return quick_run(DRIFT, set=fields | timing)


def test_open_has_a_time_axis_and_the_coordinates(series):
    data = halocline.open(series)
    assert data.time.values.tolist() == [0, 0.5, 1, 1.5, 2] and data.step.values.tolist() == [0, 2, 4, 6, 8]
    assert (data.u.dims, data.v.dims) == (("time", "y", "x"), ("time", "y", "x_staggered"))
    assert data.twice.dtype == np.float32 and "gain" in data.attrs["case"]
    assert np.array_equal(data.v.sel(time=2, y=0.5), data.x_staggered)
    whole = np.stack([stored(path, "u") for path in sorted(series.directory.glob("snapshot_*.h5"))])
    assert same_bits(pickle.loads(pickle.dumps(data)).u.values, whole)
    for key in [
        np.s_[1, 2, 3],
        np.s_[::-2, 5:1:-1],
        np.s_[[3, 0, 3], 2, ::5],
        np.s_[:, 3:3],
        np.s_[-1, :, [7, 2]],
    ]:
        assert np.array_equal(data.u[key], whole[key].T if key == np.s_[-1, :, [7, 2]] else whole[key])
    assert np.array_equal(data.u.isel(x=[4, 1], y=[6, 0, 0]), whole[:, [6, 0, 0]][:, :, [4, 1]])
    assert same_bits(halocline.open(Path(series, "final.h5")).u.values, whole[-1:])


def test_open_reads_values_only_when_they_are_used(series):
    data = halocline.open(series)
    with h5py.File(Path(series, "snapshot_00000002.h5"), "r+") as file:
        file["u"][...] = 7
    Path(series, "snapshot_00000004.h5").write_text("damaged")
    assert data.u[1].mean() == 7
    with pytest.raises(halocline.InputError, match="snapshot_00000004.h5"):
        data.u.mean()


def test_open_takes_a_field_called_time():
    quick_run(DRIFT, set={"fields.time.initial": 3, "output.fields": ["time"]})
    assert halocline.open("case.out")["time"].dims == ("t", "y", "x")


def test_open_says_what_is_wrong():
    quick_run("ripples.toml", set={"time.steps": 1, "output.checkpoint_every": 1})
    for path, cause in {
        "absent": "cannot read",
        ".": "has no snapshots",
        "ripples.out/probes.h5": "not a snapshot",
        "ripples.out/checkpoint_00000001.h5": "not a snapshot",
    }.items():
        with pytest.raises(halocline.InputError, match=cause):
            halocline.open(path)


def test_the_notebook_finds_its_parameter():
    notebook = json.loads((ROOT / "examples/fit_diffusivity.ipynb").read_text())
    names = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["found"] == pytest.approx(1.11e-4, rel=0.01)
