"""Adaptive steps, and output by time."""

import random
import shutil
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from conftest import ROOT, assert_same_results, command, diagnostics_table, report, sets
from waiting import wait_for

# `clock` adds up the steps as the kernels see them, and `seen` is their time.
FRONT = """\
[parameters]
twice = "2 * dt"

[grid]
x = { cells = 24, range = [0, 1] }
y = { cells = 10, range = [0, 1] }
boundary = { x = "periodic", y = { neumann = 0 } }

[fields]
u.initial = "1.5 + sin(2 * pi * x) * y"
clock.initial = "t"
seen.initial = 0

[model]
update = '''
moved = u - dt * upwind(u, u, x)
solve u: u - 0.01 * dt * laplace(u) = moved
clock = clock + twice / 2
seen = t + dt
'''

[probes.gauge]
value = "clock"
at = { x = 0.5, y = 0.5 }
every = 3

[time]
dt = { adapt = "0.5 * dx / maximum(abs(u))", every = 4 }
end = 0.5

[diagnostics]
length = "dt"
allowed = "0.5 * dx / maximum(abs(u))"
work = "iterations(u)"

[output]
snapshot_every = { time = 0.15 }
diagnostics_every = { time = 0.05 }
"""
OUT = Path("front.out")


@pytest.fixture
def front(halocline):
    Path("front.toml").write_text(FRONT)
    return lambda *words, **options: halocline(
        "run", "front.toml", "--backend", "reference", *words, **options
    )


def test_every_output_has_the_same_times(front):
    assert "adaptive steps to t = 0.5" in front(ranks=2).stdout
    rows = diagnostics_table(OUT)
    np.testing.assert_allclose(rows["time"], 0.05 * np.arange(11), rtol=1e-15)
    times = []
    for path in sorted(OUT.glob("snapshot_*.h5")):
        with h5py.File(path) as file:
            times.append(file.attrs["time"])
            assert rows["time"][rows["step"] == file.attrs["step"]] == times[-1]
            np.testing.assert_allclose([file["clock"][0, 0], file["seen"][0, 0]], times[-1], rtol=1e-14)
    assert (
        times == pytest.approx([0, 0.15, 0.3, 0.45, 0.5], rel=1e-15)
        and times[-1] == report(OUT)["time"] == 0.5
    )
    assert [float(one.get("Value")) for one in ElementTree.parse(OUT / "snapshots.xmf").iter("Time")] == times
    with h5py.File(OUT / "probes.h5") as file:
        assert len(file["gauge_time"]) == report(OUT)["steps"] // 3 + 1
        np.testing.assert_allclose(file["gauge"][:, 0], file["gauge_time"], rtol=1e-14)


def test_the_step_is_taken_from_the_fields_every_so_often_and_only_shortened_to_land(front):
    front(*sets("output={ diagnostics_every = 1 }"))
    rows = diagnostics_table(OUT)
    lengths = rows["length"][1:]
    assert (lengths[:-1] == np.repeat(rows["allowed"][::4], 4)[: len(lengths) - 1]).all()
    assert rows["length"][0] == lengths[0] and 0 < lengths[-1] < lengths[-2] and rows["time"][-1] == 0.5
    front("--overwrite", *sets("output={ diagnostics_every = 1 }", "time.dt.max=0.005"))
    rows = diagnostics_table(OUT)
    assert len(rows) == 101 and rows["length"].max() == pytest.approx(0.005, rel=1e-12)


def test_with_a_fixed_step_an_output_is_the_first_at_or_after_its_time(halocline):
    halocline(
        "run",
        "heat.toml",
        *sets("output.diagnostics_every={ time = 0.45 }", "output.snapshot_every={ time = 0.3 }"),
    )
    assert diagnostics_table("heat.out")["step"].tolist() == [0, 5, 9, 14, 18, 23, 25]
    assert sorted(int(path.stem[9:]) for path in Path("heat.out").glob("snapshot_*.h5")) == [
        *range(0, 25, 3),
        25,
    ]


def test_a_run_that_is_killed_again_and_again_has_the_bits_of_one_that_is_not(front):
    dice = random.Random(3)
    options = ["--backend", "reference", *sets("time.end=3", "output.checkpoint_every=7")]
    front("-o", "unbroken", *options[2:])
    for _ in range(6):
        before = set(OUT.glob("checkpoint_*.h5"))
        with subprocess.Popen(command(["run", "front.toml", "--resume", "--quiet", *options])) as run:
            wait_for(
                lambda before=before, run=run: (
                    set(OUT.glob("checkpoint_*.h5")) - before or run.poll() is not None
                )
            )
            time.sleep(dice.uniform(0, 0.02))
            run.send_signal(dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGUSR1]))
    front("--resume", *options[2:], ranks=3)
    assert report(OUT)["first_step"] > 0
    assert_same_results(OUT, "unbroken")


def test_a_finished_run_goes_further_but_not_back(front):
    every = sets("output.checkpoint_every=1000")
    front("-o", "unbroken", *every, *sets("time.end=0.6"))
    front(*every, *sets("time.end=0.3"))
    assert "already finished" in front("--resume", *every, *sets("time.end=0.3")).stdout
    assert "has reached the time 0.3" in front("--resume", *every, *sets("time.end=0.2"), status=2).stderr
    front("--resume", *every, *sets("time.end=0.6"))
    assert diagnostics_table(OUT)["step"].tolist() == diagnostics_table("unbroken")["step"].tolist()


def test_the_files_of_format_2_still_open(halocline):
    stored = ROOT / "tests" / "fixtures" / "format2"
    OUT.mkdir()
    shutil.copy(stored / "checkpoint_00000010.h5", OUT)
    with h5py.File(stored / "final.h5") as file:
        Path("front.toml").write_bytes(file["case"][()])
    halocline("run", "front.toml", "--resume", "--backend", "reference")
    assert report(OUT)["first_step"] == 10
    halocline("diff", OUT, stored / "final.h5", "--tolerance", 1e-6)


@pytest.mark.parametrize("wanted", ["0.1 - t", "-1", "1 / 0", "0.01 + sqrt(0.1 - t)"])
def test_a_step_that_is_not_finite_and_positive_ends_the_run(front, wanted):
    assert "time.dt.adapt gives" in front(*sets(f"time.dt={{ adapt = '{wanted}' }}"), status=3).stderr
    assert report(OUT)["stopped_by"] == "non-finite"


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("model={ equations = 'd2/dt2 u = laplace(u)' }", "leapfrog"),
        ("model.update=u = 2 * u - u[t-1]", "leapfrog"),
        ("time.dt.adapt=dx / u", "varies over the grid"),
        ("time.dt={ max = 1 }", "give the step's formula"),
        ("fields.seen.initial=twice", "depends on 'dt'"),
        ("time.end=100 * twice", "'twice' changes, since the step adapts"),
        ("output.snapshot_every={ time = 0 }", "above 0"),
    ],
)
def test_a_mistake_is_named(front, override, words):
    assert words in front(*sets(override), status=2).stderr
