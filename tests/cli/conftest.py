"""Runs the built program as a user does. HALOCLINE names it, and CTest sets that."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("HALOCLINE", str(ROOT / "build" / "halocline"))

HEAT = """\
[grid]
x = { cells = 9, range = [1, 2] }
y = { points = 7, spacing = 0.5, origin = -1 }
boundary = "reflect"

[parameters]
alpha = 0.001

[fields.u]
initial = "random()"

[model]
update = "u = u + alpha * laplace(u)"

[time]
dt = 0.1
steps = 25

[diagnostics]
total = "sum(u)"
"""


def command(arguments, ranks=1):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", str(ranks)] if ranks > 1 else []
    return [*launcher, PROGRAM, *map(str, arguments)]


def sets(*overrides):
    return [word for override in overrides for word in ("--set", override)]


@pytest.fixture
def halocline(tmp_path, monkeypatch):
    """Works in an empty directory that has heat.toml. A run that hangs fails the test."""
    monkeypatch.chdir(tmp_path)
    Path("heat.toml").write_text(HEAT)

    def call(*arguments, ranks=1, status=0, **environment):
        result = subprocess.run(
            command(arguments, ranks),
            capture_output=True,
            text=True,
            timeout=600,
            env=os.environ | environment,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return call
