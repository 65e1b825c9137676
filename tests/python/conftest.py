"""Uses the package as a user does. PYTHONPATH must lead to it, and HALOCLINE names the program."""

import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import h5py
import numpy as np
import pytest
from launching import launcher
from ripples import RIPPLES_MODEL

import halocline

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("HALOCLINE", str(ROOT / "build" / "halocline"))

# NumPy can follow its steps exactly, since all that it multiplies by are powers of 2.
DRIFT = """\
[grid]
x = 12
y = 7
boundary = "periodic"

[parameters]
gain = 0.5

[fields]
u.initial = "ix + 100 * iy"
k.initial = "1 + (ix + iy) % 2"

[derived]
twice = "2 * u"

[model]
update = "u = gain * k[y+1] * u[x-1, y+1]"

[time]
steps = 8

[diagnostics]
total = "sum(u)"

[output]
fields = ["u", "twice"]
"""

# It has pinned points, and a `dt` that follows a parameter.
RIPPLES = """\
seed = 7

[grid]
x = 40
y = { points = 33 }
boundary = { x = "periodic", y = { dirichlet = "0.1 * sin(t)" } }

[parameters]
damping = 0.99
speed = 0.3

[fields]
u.initial = "random()"
c.initial = "speed * (0.3 + 0.5 * random())"
energy = {}

[time]
dt = "0.21 / speed"
steps = 60

[diagnostics]
total = "sum(energy) + t"

[output]
snapshot_every = 20
"""
RIPPLES += RIPPLES_MODEL

# It compiles nothing, and so is the quickest on small grids.
quick_solver = functools.partial(halocline.Solver, backend="reference", threads=1)
quick_run = functools.partial(halocline.run, backend="reference", threads=1)


def drifted(u, k, gain=0.5, steps=1):
    for _ in range(steps):
        u = gain * np.roll(k, -1, 0) * np.roll(u, (-1, 1), (0, 1))
    return u


def same_bits(a, b):
    return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())


def stored(path, name):
    with h5py.File(path) as file:
        return file[name][...]


def command(*arguments, status=0):
    result = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    return result


def script_words(text, ranks=1):
    Path("script.py").write_text(textwrap.dedent(text))
    return [*(launcher(ranks) if ranks > 1 else []), sys.executable, "-B", "script.py"]


def script(text, ranks=1, status=0, **environment):
    """In an interpreter of its own. One that hangs fails the test."""
    words = ["timeout", "-k", "5", "200", *script_words(text, ranks)]
    result = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == status, result.stdout + result.stderr
    return result


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    """But for drift.toml and ripples.toml."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(halocline.__file__).parents[1]), prepend=os.pathsep)
    Path("drift.toml").write_text(DRIFT)
    Path("ripples.toml").write_text(RIPPLES)


@pytest.fixture(scope="session")
def gpu():
    try:
        halocline.Solver(DRIFT, backend="cuda").close()
    except halocline.InputError as error:
        assert "needs a GPU" in str(error)
        (pytest.fail if os.environ.get("HALOCLINE_TEST_NEEDS_GPU") else pytest.skip)(str(error))
