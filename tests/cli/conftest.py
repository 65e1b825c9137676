"""Runs the built program as a user does. HALOCLINE names it, and CTest sets that."""

import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from cluster import obstacle, running_cluster
from hosts import two_hosts
from launching import launcher
from ripples import RIPPLES_MODEL
from waiting import wait_for

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("HALOCLINE", str(ROOT / "build" / "halocline"))
BUILD = Path(PROGRAM).parent
IS_FULL = "HALOCLINE_TEST_FULL" in os.environ
MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]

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


# With its model, it has everything that a checkpoint must carry.
RIPPLES = """\
seed = 7

[grid]
x = 96
y = 80
boundary = { x = "periodic", y = { dirichlet = "0.1 * sin(t)" } }

[parameters]
damping = 0.99
length = 300

[fields.u]
initial = "random()"

[fields.c]
initial = "0.1 + 0.2 * random()"

[fields.energy]

[time]
steps = "length"

[diagnostics]
total = "sum(energy)"
change = "maximum(abs(u - u[t-1])) / total"

[output]
snapshot_every = 50
diagnostics_every = 9
"""
RIPPLES += RIPPLES_MODEL


def setting(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def report(directory):
    return json.loads((Path(directory) / "run.json").read_text())


def diagnostics_table(directory):
    return np.genfromtxt(Path(directory) / "diagnostics.csv", delimiter=",", names=True, ndmin=1)


def checkpoint_steps(directory):
    return sorted(int(path.stem.split("_")[1]) for path in Path(directory).glob("checkpoint_*.h5"))


def newest_checkpoint(directory):
    return max(checkpoint_steps(directory), default=0)


def datasets(path):
    """The bytes of each array."""
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: (
                found.update({name: item[...].tobytes()}) if getattr(item, "shape", ()) else None
            )
        )
    return found


def assert_same_results(directory, unbroken):
    for path in Path(unbroken).iterdir():
        if path.suffix == ".h5" and not path.name.startswith("checkpoint"):
            assert datasets(Path(directory) / path.name) == datasets(path), path.name
        elif path.suffix in (".csv", ".xmf"):
            assert (Path(directory) / path.name).read_text() == path.read_text()


def command(arguments, ranks=1):
    return [*(launcher(ranks) if ranks > 1 else []), PROGRAM, *map(str, arguments)]


def ranks_of(run, count):
    """The process numbers of a started command's ranks."""
    if count == 1:
        return [run.pid]

    def children():
        found = subprocess.run(["pgrep", "--parent", str(run.pid)], capture_output=True).stdout.split()
        return len(found) == count and [int(number) for number in found]

    return wait_for(children)


def sets(*overrides):
    return [word for override in overrides for word in ("--set", override)]


def listed(values):
    return ",".join(map(str, values))


def write_program(path, script):
    Path(path).write_text(f"#!/bin/sh\n{script}\n")
    Path(path).chmod(0o755)


@pytest.fixture
def halocline(tmp_path, monkeypatch):
    """Works in an empty directory that has heat.toml and ripples.toml. A run that hangs fails the test."""
    monkeypatch.chdir(tmp_path)
    Path("heat.toml").write_text(HEAT)
    Path("ripples.toml").write_text(RIPPLES)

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


@pytest.fixture
def read(halocline):
    """Copies an array in small pieces, so that a reader meets boxes that start and end anywhere."""

    def copy(name, *flags):
        pieces = ["--memory", "100K", "--backend", "reference"]
        halocline("convolve", name, "copy.h5", "--box", 1, "--overwrite", *pieces, *flags)
        with h5py.File("copy.h5") as file:
            return file["data"][...]

    return copy


@pytest.fixture
def convolve(halocline):
    """Filters an array. Its `output` is what the last call printed."""

    def run(array, *flags, kernel=None, ranks=1):
        np.save("in.npy", array)
        if kernel is not None:
            np.save("kernel.npy", kernel)
            flags = ("--kernel", "kernel.npy", *flags)
        run.output = halocline("convolve", "in.npy", "out.h5", "--overwrite", *flags, ranks=ranks).stdout
        with h5py.File("out.h5") as file:
            return file["data"][...]

    return run


@pytest.fixture(scope="session")
def gpu():
    if "cuda, compiled by" not in subprocess.check_output([PROGRAM, "info"], text=True):
        (pytest.fail if os.environ.get("HALOCLINE_TEST_NEEDS_GPU") else pytest.skip)("there is no GPU")


def need_slurm():
    if why := obstacle():
        is_needed = os.environ.get("HALOCLINE_TEST_NEEDS_SLURM") and os.geteuid() == 0
        (pytest.fail if is_needed else pytest.skip)(why)


@pytest.fixture(scope="session")
def slurm():
    need_slurm()
    with running_cluster() as cluster:
        cluster.environment["HALOCLINE"] = PROGRAM
        yield cluster


@pytest.fixture(scope="session")
def hosts():
    if os.geteuid() != 0:
        pytest.skip("hosts in namespaces need root")
    probe = subprocess.run(
        ["unshare", "--net", "--uts", "--mount", "ip", "link", "add", "type", "veth"],
        capture_output=True,
        text=True,
    )
    if probe.returncode != 0:
        pytest.skip("this system lets no process make hosts in namespaces: " + probe.stderr.strip())
    with two_hosts() as pair:
        yield pair


@pytest.fixture(scope="session")
def two_node_slurm(hosts):
    need_slurm()
    with running_cluster(hosts) as cluster:
        yield cluster
