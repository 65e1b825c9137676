"""Parameters change on the way, with no compiling."""

import os
from pathlib import Path

import numpy as np
import pytest
from conftest import DRIFT, RIPPLES, ROOT, drifted, quick_solver, same_bits

import halocline


def test_a_new_value_compiles_nothing_and_the_time_goes_on(monkeypatch):
    monkeypatch.setenv("HALOCLINE_CACHE", os.path.abspath("cache"))
    case = (ROOT / "examples/heat.toml", {"grid.x.cells": 32, "grid.y.cells": 16})
    solver = halocline.Solver(*case, backend="cpu", depth=2)
    solver.advance(10)
    kernels, then, u = sorted(Path("cache").iterdir()), solver.time, solver["u"]
    solver.parameters["alpha"] = 0.03
    assert (solver.time, solver.step, solver.dt) == (then, 10, 0.2 / 32**2 / 0.03)
    solver.advance(10)
    assert solver.time == pytest.approx(then + 10 * solver.dt, rel=1e-15)
    solver.diagnostics()
    assert kernels and sorted(Path("cache").iterdir()) == kernels
    fresh = quick_solver(case[0], case[1] | {"parameters.alpha": 0.03, "fields.u.initial": u})
    fresh.advance(10)
    assert same_bits(solver["u"], fresh["u"])


def test_the_model_and_the_probes_see_the_time_go_on():
    clock = {"model.update": "u = t", "time.dt": "gain", "probes.p": {"value": "u", "at": {"x": 1, "y": 1}}}
    solver = quick_solver(DRIFT, clock)
    solver.advance(2)
    solver.parameters["gain"] = 4
    solver.advance(2)
    assert solver.probe_times()["p"].tolist() == [0, 0.5, 1, 5, 9]
    assert solver.probes()["p"][1:, 0].tolist() == [0, 0.5, 1, 5]


def test_before_the_first_step_it_is_as_if_the_case_had_the_value():
    changes = {"fields.u.initial": "damping * random()", "parameters.damping": 0.9, "parameters.speed": 0.4}
    expected = quick_solver(RIPPLES, changes)
    solver = quick_solver(RIPPLES, {"fields.u.initial": changes["fields.u.initial"]})
    solver.parameters.update({"damping": 0.9}, speed=0.4)
    for each in (solver, expected):
        each.advance(9)
    assert same_bits(solver["u"], expected["u"]) and solver.time == expected.time
    assert same_bits(solver.probes()["line"], expected.probes()["line"])


def test_the_same_values_change_no_bit():
    solver, unbroken = quick_solver(RIPPLES), quick_solver(RIPPLES)
    unbroken.advance(21)
    for _ in range(3):
        solver.advance(7)
        solver.parameters["speed"] = 0.3
    assert same_bits(solver["energy"], unbroken["energy"])
    assert same_bits(solver.probes()["rare"], unbroken.probes()["rare"])


def test_coefficients_and_other_parameters_follow_unless_they_were_written():
    solver = quick_solver(DRIFT, {"parameters.strength": "4 * gain", "fields.k.initial": "strength"})
    solver.advance(2)
    u = np.asarray(solver.view("u"))
    before = u.copy()
    solver.parameters["gain"] = 2
    assert solver.parameters == {"gain": 2, "strength": 8} and np.all(solver["k"] == 8)
    solver.advance(1)
    assert np.array_equal(u, drifted(before, solver["k"], gain=2))
    solver["k"] = 1
    with pytest.warns(halocline.HaloclineWarning, match="'k' gives other values now, but it keeps"):
        solver.parameters["gain"] = 1
    assert np.all(solver["k"] == 1)


@pytest.mark.parametrize("branches", ["ix, iy", "a - b, b - a", "up(x), down(x)", "sum(a), maximum(a)"])
def test_a_coefficient_follows_a_parameter_that_picks_its_formula(branches):
    case = {
        "grid.boundary": "reflect",
        "model.update": "u = k",
        "time.dt": 0.1,
        "tables": {"up": np.arange(20.0), "down": -np.arange(20.0)},
        "fields.a.initial": "x",
        "fields.b.initial": "y * y",
        "fields.k.initial": f"where(gain > 1, {branches})",
    }
    solver = quick_solver(DRIFT, case)
    solver.advance()
    solver.parameters["gain"] = 2
    assert same_bits(solver["k"], quick_solver(DRIFT, case | {"parameters.gain": 2})["k"])


def test_a_value_may_widen_the_halo_unless_a_view_is_held():
    solver = quick_solver(DRIFT, {"parameters.far": 1, "model.update": "u = u[y-far]"})
    solver.advance()
    before, view = solver["u"], solver.view("u")
    with pytest.raises(halocline.InputError, match="views must go first"):
        solver.parameters["far"] = 3
    del view
    solver.parameters["far"] = 3
    solver.advance()
    assert np.array_equal(solver["u"], np.roll(before, 3, 0))


def test_a_new_step_under_an_earlier_time_level_is_pointed_out():
    solver = quick_solver(RIPPLES)
    solver.advance()
    with pytest.warns(halocline.HaloclineWarning, match=r"u\[t-1\] is still one old step back"):
        solver.parameters["speed"] = 0.2


def test_files_are_found_after_a_change_of_directory(monkeypatch):
    np.save("k", np.ones((7, 12)))
    solver = quick_solver("drift.toml", {"fields.k.initial": {"file": "k.npy"}})
    monkeypatch.chdir("/")
    solver.parameters["gain"] = 2
    assert solver.parameters["gain"] == 2


def test_a_refused_value_changes_nothing():
    solver = quick_solver(DRIFT, {"parameters.n": 12, "grid.x": "n", "time.dt": "gain"})
    solver.advance()
    before = solver["u"]
    for cause, values in {
        "did you mean 'gain'": {"gian": 1},
        "one real number": {"gain": "1"},
        "NaN": {"gain": np.nan},
        "above 0": {"gain": -1},
        "size of the grid": {"gain": 1, "n": 13},
    }.items():
        with pytest.raises(halocline.InputError, match=cause):
            solver.parameters.update(values)
    assert solver.parameters == {"gain": 0.5, "n": 12}
    solver.advance()
    assert np.array_equal(solver["u"], drifted(before, solver["k"]))
