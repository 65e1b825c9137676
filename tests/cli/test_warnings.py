"""What goes wrong in a run, short of ending it, is said."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, diagnostics_table, sets


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_snapshot_that_overflows_f32_is_warned_of_once(halocline, ranks):
    huge = sets("fields.u.initial=1e60 * (iy > 4)", "output.precision=f32", "output.snapshot_every=5")
    assert halocline("run", "heat.toml", *huge, ranks=ranks).stderr.count("values of 'u' overflow f32") == 1


def test_a_run_that_blows_up_beyond_the_analysis_is_warned_of(halocline):
    model = sets("model.update=u = u + (0.1 + 0.01 * tanh(u)) * laplace(u)")
    assert re.search(
        "stability +not analysed, since the step is not linear",
        halocline("check", "heat.toml", *model).stdout,
    )
    assert "'u' has grown from 0.9" in halocline("run", "heat.toml", *model).stderr


def test_stability_follows_a_small_inclusion_in_a_file(halocline):
    speed = np.ones((900, 1100), "f4")
    speed[451:454, 617:620] = 4
    np.save("c.npy", speed)
    Path("wave.toml").write_text("""
        grid.boundary = "reflect"
        fields = { u = {}, c.initial = { file = "c.npy", pad = 3 } }
        model.equations = "d2/dt2 u = c^2 * laplace(u)"
        time = { dt = 0.5, steps = 100 }""")
    warning = halocline("check", "wave.toml", ranks=2).stderr
    assert "x = 620.5, y = 454.5" in warning and "the largest stable dt is 0.1767" in warning
    assert halocline("check", "wave.toml", *sets("time.dt=0.17")).stderr == ""


def test_points_go_by_a_heading_in_a_comment(halocline):
    probe = sets("probes.p={ value = 'u', at = { file = 'p.txt' } }")
    for heading, columns in {
        "y x": [1, 0],
        "Two receivers\ny (m), x (m)": [1, 0],
        "from survey": [0, 1],
    }.items():
        np.savetxt("p.txt", np.array([[1.25, 2], [1.5, 0]])[:, columns], header=heading)
        halocline("run", "heat.toml", "--overwrite", *probe)
        with h5py.File("heat.out/probes.h5") as file:
            assert list(file["p_x"]) == [1.25, 1.5]


@pytest.mark.parametrize("wall", ["iz == 8", "abs(x + z - 16) < 2 or iz == 3", "1"])
def test_the_conduction_example_says_when_no_path_leads_through(halocline, wall):
    blocked = sets("parameters.n=16", f"fields.phase.initial={wall} or random() < 0.3")
    result = halocline("run", ROOT / "examples/conduction.toml", *blocked)
    last = diagnostics_table("conduction.out")[-1]
    assert (last["has_path"], last["tortuosity"]) == (0, np.inf) and last["step"] < 1000
    assert "'tortuosity' is infinite" in result.stderr and "never held" not in result.stderr


def test_the_conduction_example_finds_the_narrowest_path(halocline):
    one_channel = sets("parameters.n=16", "fields.phase.initial=ix != 3 or iy != 4")
    assert halocline("run", ROOT / "examples/conduction.toml", *one_channel).stderr == ""
    last = diagnostics_table("conduction.out")[-1]
    assert (last["has_path"], last["tortuosity"]) == (1, pytest.approx(1))


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.toml")), ids=lambda path: path.stem)
def test_the_examples_have_no_trap(halocline, path):
    assert halocline("check", path).stderr == ""
