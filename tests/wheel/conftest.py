"""Installs the binary wheel into new environments. scripts/test-wheel runs these tests."""

import os
import re
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parents[2]
WHEEL = Path(os.environ["HALOCLINE_TEST_WHEEL"])
PYTHON = Path(os.environ["HALOCLINE_TEST_PYTHON"])
ORDINARY = os.environ["HALOCLINE"]
SPREAD = re.search(r"^```toml\n(.*?)^```", (SOURCES / "README.md").read_text(), re.S | re.M)[1]

# The mounts end with the command, since they are in a namespace of its own.
ENTER = """
root=$1 folder=$2; shift 2
for path in /proc /sys /dev; do mount --rbind "$path" "$root$path"; done
for path in /etc/resolv.conf /etc/hosts /etc/pip.conf; do [ ! -e "$path" ] || cp -L "$path" "$root$path"; done
while [ "$1" != -- ]; do mkdir -p "$root$1"; mount --bind -o ro "$1" "$root$1"; shift; done; shift
mkdir -p "$root$folder"; mount --bind "$folder" "$root$folder"
exec chroot "$root" env --chdir="$folder" "$@"
"""


class Place:
    """A folder with a new virtual environment and the README's case, on this host or in another root."""

    def __init__(self, folder, root=None):
        self.folder, self.root = folder, root
        (folder / "spread.toml").write_text(SPREAD)
        self.run(PYTHON, "-m", "venv", folder / "venv")

    def run(self, *words, status=0, **settings):
        kept = {name: value for name, value in os.environ.items() if re.match("PIP_|.*_proxy", name, re.I)}
        path = f"{self.folder}/venv/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        if self.root:
            own_python = [] if PYTHON.parents[1] == Path("/usr") else [PYTHON.parents[1]]
            shared = [WHEEL.parent, "/etc/ssl/certs", *own_python]
            enter = ["unshare", "--mount", "sh", "-ec", ENTER, "sh", self.root, self.folder]
            words = [*enter, *shared, "--", *words]
        result = subprocess.run(
            list(map(str, words)),
            cwd=self.folder,
            env=kept | {"PATH": path, "HOME": str(self.folder), "OMP_WAIT_POLICY": "passive"} | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result


@pytest.fixture(scope="session")
def bare_root():
    return Path(os.environ["HALOCLINE_TEST_ROOT"])


@pytest.fixture(scope="session")
def bare(tmp_path_factory, bare_root):
    place = Place(tmp_path_factory.mktemp("bare"), bare_root)
    place.run("pip", "install", "--no-compile", WHEEL, "mpi4py")
    return place


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """Here there is a compiler, and another MPI and HDF5 that must not get in the way."""
    place = Place(tmp_path_factory.mktemp("with space"))
    others = ["mpi4py", "h5py", "netCDF4", "scipy", "pytest"]
    place.run("pip", "install", "--no-compile", WHEEL, *others)
    return place


@pytest.fixture(scope="session")
def expected(tmp_path_factory):
    """The ordinary build's final.h5 of the README's case."""
    folder = tmp_path_factory.mktemp("ordinary")
    (folder / "spread.toml").write_text(SPREAD)
    subprocess.run([ORDINARY, "run", "spread.toml"], cwd=folder, check=True, capture_output=True)
    return folder / "spread.out" / "final.h5"
