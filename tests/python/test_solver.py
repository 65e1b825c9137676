"""Cases and arrays go in, and the command's results come out."""

import csv
import pickle
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pytest
from conftest import DRIFT, RIPPLES, ROOT, command, drifted, quick_run, quick_solver, same_bits, stored

import halocline

VECTOR = {
    "grid": {"x": 5, "y": 4, "boundary": "periodic"},
    "fields": {"v": {"components": "axes", "stagger": "own"}},
    "derived": {"w": "2 * v"},
    "model": {"update": "v[a] = v[a] + v[a][t-1] for a in axes"},
    "output": {"fields": ["v", "w"]},
}


@pytest.mark.parametrize(("backend", "precision"), [("cpu", "f64"), ("reference", "f32")])
def test_results_have_the_bits_of_the_command(backend, precision):
    command("run", "ripples.toml", "--backend", "reference", "--set", f"precision={precision}")
    solver = halocline.Solver("ripples.toml", {"precision": precision}, backend=backend, depth=3)
    for steps in (1, 0, 13, 46):
        solver.advance(steps)
        solver.probes()
    for name in ("u", "energy"):
        assert same_bits(solver[name], stored("ripples.out/final.h5", name))
    for name in ("line", "rare"):
        assert same_bits(solver.probes()[name], stored("ripples.out/probes.h5", name))
        assert same_bits(solver.probe_times()[name], stored("ripples.out/probes.h5", name + "_time"))
    last = list(csv.DictReader(Path("ripples.out/diagnostics.csv").read_text().splitlines()))[-1]
    assert (solver.step, solver.time) == (60, float(last["time"]))
    assert solver.diagnostics() == {"total": float(last["total"])}
    solver.write_snapshot("mine.h5")
    command("diff", "mine.h5", "ripples.out/final.h5")


@pytest.mark.parametrize("name", ["sod", "crank_nicolson"])
def test_adaptive_steps_and_solves_have_them_too(name):
    path = ROOT / "examples" / f"{name}.toml"
    command("run", path, "--backend", "reference", "--threads", 1, "--set", "time.steps=4", "-o", "out")
    solver = quick_solver(path, {"time.steps": 4})
    solver.advance(2)
    solver.parameters.update(solver.parameters)
    solver.advance(2)
    solver.write_snapshot("mine.h5")
    command("diff", "mine.h5", "out/final.h5")


def test_a_case_is_a_path_or_text_or_a_dict():
    results = []
    for case in ("ripples.toml", Path("ripples.toml"), RIPPLES, tomllib.loads(RIPPLES)):
        solver = quick_solver(case)
        solver.advance(3)
        results.append(solver["u"])
    assert all(same_bits(result, results[0]) for result in results)


def test_text_in_a_dict_stays_text():
    name = 'a "b"\n\\ \x7f\t= é 😀 # ]'
    case = tomllib.loads(DRIFT) | {"diagnostics": {"z": "1", "total": "sum(u) # \"'''"}}
    assert quick_run(case, set={"output.directory": Path(name)}).directory == Path(name)
    assert Path(name, "diagnostics.csv").read_text().startswith("step,time,z,total\n")


def test_set_takes_python_and_numpy_values():
    solver = quick_solver(
        DRIFT,
        set={
            "grid.x": {"cells": np.int32(4), "range": np.array([1, 3])},
            "parameters.gain": np.float32(0.1),
            "fields.u.initial": "x",
            "output.compression": np.True_,
        },
    )
    assert solver.parameters == {"gain": float(np.float32(0.1))}
    assert solver["u"][0].tolist() == solver.coordinates()["x"].tolist() == [1.25, 1.75, 2.25, 2.75]
    assert (solver.shape, solver.block, solver.fields) == ((7, 4), np.s_[0:7, 0:4], ("u", "k", "twice"))


def awkward_arrays():
    values = np.random.default_rng(1).random((7, 12)) * 100
    yield from (values.astype(kind) for kind in ("?", "u1", "i2", ">u4", "i8", "f2", ">f4", ">f8", "g"))
    yield np.asfortranarray(values)
    yield values[::-1, ::-1]
    yield np.repeat(values, 3, 1)[:, ::3]
    yield np.broadcast_to(values[0], (7, 12))
    yield np.broadcast_to(values[:, :1], (7, 12))
    yield np.frombuffer(b"x" + values.tobytes(), offset=1).reshape(7, 12)


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_arrays_of_any_type_and_strides_go_in(precision):
    solver = quick_solver(DRIFT, {"precision": precision})
    for array in awkward_arrays():
        expected = array.astype("f4" if precision == "f32" else "f8")
        solver["u"] = array
        assert same_bits(solver["u"], expected)
        assert same_bits(
            quick_solver(DRIFT, {"precision": precision, "fields.u.initial": array})["u"], expected
        )


def test_numbers_lists_and_masked_arrays_go_in():
    solver = quick_solver(DRIFT)
    solver["u"] = 3
    assert solver.diagnostics() == {"total": 3 * 84}
    solver["u"] = np.eye(7, 12).tolist()
    assert np.array_equal(solver["twice"], 2 * np.eye(7, 12))
    solver["k"] = np.ma.masked_equal(np.eye(7, 12, dtype=int), 1)
    assert np.array_equal(np.isnan(solver["k"]), np.eye(7, 12))


def test_a_write_changes_the_next_step():
    solver = quick_solver(DRIFT)
    solver.advance(3)
    u, k = np.arange(84.0).reshape(7, 12), 2.0 ** (np.arange(84).reshape(7, 12) % 5)
    solver["u"], solver["k"] = u, k
    solver.advance(2)
    assert np.array_equal(solver["u"], drifted(u, k, steps=2))


def test_an_array_stands_for_any_file():
    dice = np.random.default_rng(2)
    arrays = {
        "start": dice.random((6, 9), "f4"),
        "before": dice.random((6, 9)),
        "mask": dice.integers(0, 3, (2, 5, 2), "u1"),
        "table": dice.random(9),
        "kernel": dice.random((3, 3)) / 9,
        "points": 1 + 3 * dice.random((2, 2)),
        "traces": dice.random((5, 2)),
    }

    def case(file, entry):
        return {
            "grid": {"boundary": "reflect"},
            "fields": {
                "u": {"initial": entry("start"), "previous": entry("before")},
                "m": {"initial": {"file": file("mask"), "select": {"0": 1}, "transpose": True, "pad": 2}},
            },
            "tables": {"gauge": entry("table")},
            "kernels": {"blur": entry("kernel")},
            "model": {"update": "u = convolve(u, blur) + m * gauge(t) - u[t-1] / 9"},
            "sources": [{"field": "u", "at": entry("points"), "traces": entry("traces")}],
            "probes": {"some": {"value": "u", "at": entry("points")}},
            "time": {"steps": 4},
        }

    for name, array in arrays.items():
        np.save(name, array)
    quick_run(case("{}.npy".format, lambda name: {"file": name + ".npy"}), "files")
    quick_run(case(arrays.get, arrays.get), "arrays")
    solver = quick_solver(case(arrays.get, arrays.get))
    solver.advance(4)
    for file, name, own in (("final.h5", "u", solver["u"]), ("probes.h5", "some", solver.probes()["some"])):
        assert same_bits(stored(f"arrays/{file}", name), stored(f"files/{file}", name))
        assert same_bits(own, stored(f"files/{file}", name))


def test_components_come_first():
    values = np.arange(40.0).reshape(2, 4, 5)
    solver = quick_solver(VECTOR | {"fields": {"v": VECTOR["fields"]["v"] | {"initial": values}}})
    assert np.array_equal(solver["v"], values) and np.array_equal(solver["v_y"], values[1])
    solver["v[t-1]"] = values[::-1]
    solver.advance()
    assert np.array_equal(solver["w"], 2 * (values + values[::-1]))
    assert solver.coordinates("v_x")["x"][0] == 1 and solver.coordinates("v_y")["x"][0] == 0.5
    assert "v" in solver and "v_z" not in solver
    with pytest.raises(halocline.InputError, match=r"needs \(2, 4, 5\), in the order \(component, y, x\)"):
        solver["v"] = values[0]
    with pytest.raises(halocline.InputError, match="such as 'v_x'"):
        solver.view("v")


def test_the_first_sample_sees_what_was_written_and_samples_stay_as_they_were_given():
    solver = quick_solver(DRIFT, {"probes.p": {"value": "u", "at": {"x": 1.5, "y": 0.5}}})
    before = solver.probes()["p"]
    solver["u"] = 8
    solver["k"] = 1
    solver.advance(2)
    assert before.tolist() == [[1]] and solver.probes()["p"].tolist() == [[8], [4], [2]]


def test_bad_input_has_the_message_of_the_command():
    Path("bad.toml").write_text(DRIFT.replace("gain * k", "gian * k"))
    with pytest.raises(ValueError, match="did you mean 'gain'") as caught:
        halocline.Solver("bad.toml")
    assert type(pickle.loads(pickle.dumps(caught.value))) is halocline.InputError
    assert command("run", "bad.toml", status=2).stderr == f"halocline: error: {caught.value}\n"


def circular():
    case = {}
    case["grid"] = case
    return case


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"case": None}, "a path, TOML text or a dict"),
        ({"case": "absent.toml"}, "absent.toml"),
        ({"case": "."}, "cannot read the case"),
        ({"case": "a\0b"}, "is a path"),
        ({"case": "\udcff.toml"}, "cannot read the case"),
        ({"case": "a = '\udcff'\n"}, "(?i)utf-8"),
        ({"case": {}}, "needs a field"),
        ({"case": circular()}, "nested more than"),
        ({"case": {"grid": {"x": None}}}, "grid.x: a case cannot hold None"),
        ({"set": ["time.steps=1"]}, "set is a dict"),
        ({"set": {"time.stpes": 1}}, "did you mean 'steps'"),
        ({"set": {"seed": 2**70}}, "seed"),
        ({"set": {"grid.x": 10**12}}, "does not fit in memory"),
        ({"set": {"fields.u.initial": np.ones((12, 7))}}, "<fields.u.initial> has shape .* transposed"),
        ({"set": {"fields.u.initial": np.ones((7, 12), complex)}}, "complex128 values"),
        ({"set": {"fields.u.initial": np.ones((7, 0))}}, "none may be empty"),
        ({"set": {"tables.a": np.array([np.nan])}}, "finite numbers"),
        ({"comm": 0}, "mpi4py"),
        ({"backend": "gpu"}, "one of auto, cuda"),
        ({"device": -1}, "device is a whole number"),
        ({"threads": 10**5}, "at most 1024"),
        ({"depth": 1.5}, "depth is a whole number"),
        ({"split": {"x": 2}}, "rank"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    for call in (quick_solver, quick_run):
        with pytest.raises(halocline.InputError, match=cause):
            call(**{"case": DRIFT} | arguments)


def test_a_bad_call_changes_nothing():
    solver = quick_solver(DRIFT)
    before = solver["u"]
    for cause, call, *arguments in [
        ("did you mean 'twice'", solver.__getitem__, "twise"),
        ("a name is a string", solver.__getitem__, 0),
        ("a name is a string", solver.view, "\udcff"),
        ("is derived", solver.__setitem__, "twice", before),
        ("is derived", solver.view, "twice"),
        (r"shape \(12, 7\), but the grid needs \(7, 12\)", solver.__setitem__, "u", before.T),
        ("has shape", solver.__setitem__, "u", before[0]),
        ("complex128", solver.__setitem__, "u", before + 1j),
        ("object", solver.__setitem__, "u", None),
        ("not real numbers", solver.__setitem__, "u", "1"),
        ("whole number", solver.advance, -1),
        ("whole number", solver.advance, 2.5),
        ("whole number", solver.advance, 2**64),
    ]:
        with pytest.raises(halocline.InputError, match=cause):
            call(*arguments)
    with pytest.raises(halocline.RunError, match="absent/u.h5"):
        solver.write_snapshot("absent/u.h5")
    assert same_bits(solver["u"], before) and solver.step == 0
    solver.close()
    with pytest.raises(halocline.RunError, match="closed"):
        solver.advance()


@pytest.mark.parametrize("steps", [8, 10**9])
def test_values_that_are_not_finite_are_an_error(steps):
    solver = quick_solver(DRIFT, {"parameters.gain": 1e100})
    with pytest.raises(halocline.NonFiniteError, match="'u' became non-finite"):
        solver.advance(steps)


def test_a_solve_that_fails_is_an_error_from_then_on():
    poisson = {"model.update": "solve u: laplace(u) = k", "fields.u.solver.max_iterations": 1, "grid.x": 90}
    solver = quick_solver(DRIFT, poisson | {"fields.u.solver.tolerance": 1e-15})
    view = np.asarray(solver.view("u"))
    for call in (
        solver.advance,
        solver.diagnostics,
        lambda: solver["u"],
        lambda: solver.parameters.update(gain=1),
    ):
        with pytest.raises(halocline.RunError, match="'u'"):
            call()
    assert view.copy().shape == (7, 90)


def test_warnings_are_pythons():
    unstable = {"parameters.alpha": 0.01, "time.dt": 1, "time.steps": 1}
    for call in (quick_solver, quick_run):
        with pytest.warns(halocline.HaloclineWarning, match="dt = 1 is unstable") as caught:
            call(ROOT / "examples/heat.toml", set=unstable)
        assert caught[0].filename == __file__
    with warnings.catch_warnings(), pytest.raises(halocline.HaloclineWarning):
        warnings.simplefilter("error")
        quick_run(ROOT / "examples/heat.toml", "strict", set=unstable)
